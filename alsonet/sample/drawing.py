"""Draw a scene's frames."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from alsonet.sample.scenes import COLOURS, PLACES, Scene

SIDE, FRAMES, FRAME_RATE = 64, 16, 8
OVERSAMPLING = 4
# How each action changes (x, y, log radius) from the first frame to the last, in frame sides.
CHANGES = {
    "rise": (0, -0.4, 0),
    "fall": (0, 0.4, 0),
    "left": (-0.4, 0, 0),
    "right": (0.4, 0, 0),
    "grow": (0, 0, 0.8),
    "shrink": (0, 0, -0.8),
}


def draw_frames(scene: Scene, rng: np.random.Generator) -> Iterator[Image.Image]:
    blotches = PLACES[scene.place] + rng.normal(0, 10, (6, 6, 3))
    ground = Image.fromarray(blotches.clip(0, 255).astype(np.uint8))
    ground = ground.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    colour = tuple((COLOURS[scene.colour] + rng.normal(0, 12, 3)).clip(0, 255).astype(int))
    middle = np.array([*rng.uniform(0.42, 0.58, 2), np.log(rng.uniform(0.2, 0.26))])
    speed = rng.uniform(0.8, 1.1) if scene.fast else rng.uniform(0.5, 0.8)
    change = speed * np.array(CHANGES[scene.action]) + rng.normal(0, 0.03, 3)
    tilt = rng.normal(0, 0.15)
    for time in np.linspace(-0.5, 0.5, FRAMES):
        x, y, log_radius = middle + time * change
        frame = ground.copy()
        frame.paste(colour, mask=_silhouette(scene.noun, complex(x, y), np.exp(log_radius), tilt))
        yield frame


def _silhouette(noun: str, centre: complex, radius: float, tilt: float) -> Image.Image:
    side = SIDE * OVERSAMPLING
    mask = Image.new("L", (side, side))
    for scale, fill in [(1, 255), (0.55, 0)] if noun == "ring" else [(1, 255)]:
        corners = side * (centre + scale * radius * np.exp(1j * tilt) * _outline(noun))
        ImageDraw.Draw(mask).polygon([(point.real, point.imag) for point in corners], fill)
    return mask.reduce(OVERSAMPLING)


def _outline(noun: str) -> np.ndarray:
    """Corners around the origin, as complex numbers."""

    def regular(corners: int) -> np.ndarray:
        return -1j * np.exp(2j * np.pi * np.arange(corners) / corners)

    circle = 0.9 * regular(48)
    outlines: dict[str, np.ndarray] = {
        "ball": circle,
        "ring": circle,
        "box": 1.1 * regular(4) * np.exp(1j * np.pi / 4),
        "triangle": 1.1 * regular(3),
        "star": regular(10) * np.tile([1.15, 0.5], 5),
        "cross": np.outer(regular(4), [1 - 0.3j, 1 + 0.3j, 0.3 + 0.3j]).ravel(),
    }
    return outlines[noun]

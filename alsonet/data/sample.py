"""The generated sample, in MSVD's layout, so that it takes the same path as real data."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image, ImageDraw

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.common.progress import Progress
from alsonet.data.settings import SampleSettings

SCENES = "scenes.json"  # what each clip really shows; no model reads it
MANIFEST = ".generated.json"  # each generated file's hash

NOUNS = ("ball", "box", "star", "ring", "cross", "triangle")
COLOURS = {
    "red": (225, 45, 40),
    "yellow": (245, 220, 50),
    "white": (240, 240, 240),
    "pink": (245, 120, 200),
}
PLACES = {"grass": (45, 105, 50), "water": (35, 70, 140), "road": (65, 65, 70)}
# Each action's verbs, as (present, participle). Actions come in pairs that are each other's
# reverse, so no single frame tells them apart.
VERBS = {
    "rise": (("rises", "rising"), ("climbs", "climbing")),
    "fall": (("falls", "falling"), ("sinks", "sinking")),
    "grow": (("grows", "growing"), ("expands", "expanding")),
    "shrink": (("shrinks", "shrinking"), ("dwindles", "dwindling")),
    "left": (("slides", "sliding"), ("moves", "moving")),
    "right": (("slides", "sliding"), ("moves", "moving")),
}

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


@dataclass(frozen=True)
class Scene:
    noun: str
    colour: str
    place: str
    action: str
    fast: bool


def generate_sample(folder: Path, settings: SampleSettings) -> None:
    splits = ["train"] * settings.train_clips + ["val"] * settings.val_clips
    splits += ["test"] * settings.test_clips
    files: dict[str, list[str]] = {}
    scenes = {}
    with generating(folder) as scratch:
        (scratch / "videos").mkdir(parents=True)
        for number, split in enumerate(Progress(splits, "drawing", unit="clip"), 1):
            name, rng = f"clip{number:04}", Random(f"{settings.seed} {number}")
            scene = draw_scene(rng)
            frames = draw_frames(scene, np.random.default_rng([settings.seed, number]))
            write_video(scratch / "videos" / f"{name}.mp4", frames)
            scenes[name] = asdict(scene)
            files.setdefault("youtube_mapping.txt", []).append(f"{name} vid{number}\n")
            files.setdefault(f"sents_{split}_lc_nopunc.txt", []).extend(
                f"vid{number}\t{describe(scene, rng)}\n" for _ in range(settings.captions_per_clip)
            )
        for file, lines in {**files, SCENES: [json.dumps(scenes, indent=1)]}.items():
            (scratch / file).write_text("".join(lines))


@contextmanager
def generating(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files then replace the ones that were generated before.

    No other file is touched. If one is in the way, nothing is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    earlier: dict[str, str] = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    with tempfile.TemporaryDirectory(".partial", ".", folder) as name:
        yield (scratch := Path(name))
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        fresh = {path.relative_to(scratch).as_posix(): digest([path]) for path in files}
        present = {n: digest([folder / n]) for n in fresh | earlier if (folder / n).exists()}
        for name in fresh.keys() & present.keys():
            if present[name] not in (fresh[name], earlier.get(name)):
                raise InputError(
                    f"{folder / name}: is not as it was generated, and would be replaced;"
                    f" move it away, or delete {folder} if nothing there is yours"
                )
        for name in present.keys() - fresh.keys():
            if present[name] == earlier[name]:
                (folder / name).unlink()
        for name in (name for name in fresh if present.get(name) != fresh[name]):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(folder / name)
        write_json(manifest, fresh)


def draw_scene(rng: Random) -> Scene:
    noun, colour, place, action = (rng.choice(list(x)) for x in (NOUNS, COLOURS, PLACES, VERBS))
    return Scene(noun, colour, place, action, fast=rng.random() < 0.5)


def describe(scene: Scene, rng: Random) -> str:
    """One of the many captions that fit. Like people's, each mentions different things."""

    def sometimes(chance: float, *wordings: str) -> str:
        return rng.choice(wordings) if rng.random() < chance else ""

    present, participle = rng.choices(VERBS[scene.action], weights=(3, 1))[0]
    subject = f"{rng.choice(['a', 'a', 'the'])} {sometimes(0.6, scene.colour)} {scene.noun}"
    verb = rng.choices([f"is {participle}", present], weights=(3, 1))[0]
    direction = f"to the {scene.action}" if scene.action in ("left", "right") else ""
    manner = sometimes(0.3, "quickly" if scene.fast else "slowly")
    place = sometimes(0.5, f"over the {scene.place}", f"above the {scene.place}")
    parts = [subject, verb, manner, direction, place]
    if rng.random() < 0.1:
        parts = [place, subject, verb, manner, direction]
    return " ".join(" ".join(parts).split())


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


def write_video(path: Path, frames: Iterable[Image.Image]) -> None:
    with av.open(path, "w") as container:
        # Without assembly: x264's AVX-512 code makes the bytes differ from run to run.
        options = {"crf": "20", "threads": "1", "preset": "veryfast", "x264-params": "no-asm=1"}
        stream = container.add_stream("libx264", FRAME_RATE, options)
        assert isinstance(stream, av.VideoStream)
        stream.width = stream.height = SIDE
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame))))
        container.mux(stream.encode())

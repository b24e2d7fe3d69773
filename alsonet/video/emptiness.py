"""Tell frames that show nothing: one colour, noise, or a test card's colour bars.

Each test is narrow, so that a dark, foggy or plain scene passes none of them.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from PIL import Image

from alsonet.video.files import Timeline
from alsonet.video.reading import Backbone, Wanted

SOMETHING, BLANK, NOISE, BARS = range(4)
REASONS = {
    BLANK: "the picture is blank",
    NOISE: "the picture is noise",
    BARS: "the picture is colour bars",
}

SIDE = 64  # frames are judged at this size
BLANK_RANGE = 3  # levels of 255, which is what an encoder's rounding leaves
PARTS, EVEN_RANGE = 6, 1.5  # a side's parts, and the levels by which their means may differ
BLACK = 6  # levels; the borders of a letterbox are no brighter
NOISE_PEAK = 30  # times the mean power. White noise reaches about 8, and a scene hundreds.
# A cell that stands out by so many standard deviations and levels is a thing on a plain ground.
OUTLIER_DEVIATIONS, OUTLIER_LEVELS = 6, 12
# Yellow, cyan, green, magenta, red and blue, as the bits of their bright channels.
BAR_COLOURS = bytes([0b110, 0b011, 0b010, 0b101, 0b100, 0b001])
BAR_CONTRAST, BAR_SHARE = 100, 0.3  # levels between a bar's channels; the lines that must have all
BAR_WIDTH = 0.4  # the share of such a line that has their pure colours


def judge(picture: Image.Image) -> int:
    """What one RGB frame shows."""
    size = min(SIDE, picture.width), min(SIDE, picture.height)
    means = np.asarray(picture.resize(size, Image.Resampling.BOX, reducing_gap=2), np.float32)
    inside = _inside_letterbox(means)
    if np.ptp(means := means[inside], axis=(0, 1)).max() <= BLANK_RANGE:
        return BLANK
    # Coarse grain shows in the cells' means, and fine grain in one pixel of each.
    pixels = np.asarray(picture.resize(size, Image.Resampling.NEAREST), np.float32)[inside]
    if not _has_outlier(means) and (_is_even(means) or any(map(_is_patternless, (means, pixels)))):
        return NOISE
    return BARS if _are_bars(means) else SOMETHING


def why_empty(verdicts: Iterable[int]) -> str | None:
    """None if any of a clip's frames shows something."""
    found = list(verdicts)
    return None if SOMETHING in found else REASONS[max(found)]


class Verdicts:
    """Judges the frames that `backbone` sees. It acts as a backbone, so none is decoded twice."""

    arithmetic = None

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone

    def wanted(self, timeline: Timeline) -> Wanted:
        wanted = self._backbone.wanted(timeline)
        return Wanted(wanted.places.reshape(len(wanted.places), -1)[:, 0], wanted.numbered)

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return np.array([judge(picture)])

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return inputs


def _inside_letterbox(small: np.ndarray) -> tuple[slice, slice]:
    """Leaves out black borders on two opposite sides, and the cells that they cut through."""
    rows, columns = (np.flatnonzero(small.max(axis=(other, 2)) > BLACK) for other in (1, 0))
    height, width, _ = small.shape
    if len(rows) == height and max(2, width / 4) < len(columns) < width - 1:
        return np.s_[:, columns[0] + 1 : columns[-1]]
    if len(columns) == width and max(2, height / 4) < len(rows) < height - 1:
        return np.s_[rows[0] + 1 : rows[-1], :]
    return np.s_[:, :]


def _has_outlier(small: np.ndarray) -> bool:
    centred = small - small.mean((0, 1))
    levels = OUTLIER_LEVELS * (2 if small.mean() < BLACK else 1)  # grain on black clumps
    return bool(np.abs(centred).max() > max(OUTLIER_DEVIATIONS * centred.std(), levels))


def _is_even(small: np.ndarray) -> bool:
    """Faint blotches, as an encoder leaves of grain, with no part lighter than another."""
    bands = (
        part for rows in np.array_split(small, PARTS) for part in np.array_split(rows, PARTS, 1)
    )
    parts = np.array([part.mean() for part in bands if part.size])
    return bool(np.ptp(parts) <= EVEN_RANGE and small.std((0, 1)).max() <= BLANK_RANGE)


def _is_patternless(small: np.ndarray) -> bool:
    """No frequency stands out of its spectrum."""
    power = (np.abs(np.fft.rfft2(small - small.mean((0, 1)), axes=(0, 1))) ** 2).sum(-1)
    return bool(power.max() < NOISE_PEAK * power.mean())


def _are_bars(small: np.ndarray) -> bool:
    brightest, darkest = small.max(-1, keepdims=True), small.min(-1, keepdims=True)
    if (is_vivid := (brightest - darkest > BAR_CONTRAST)[..., 0]).mean() < BAR_SHARE * BAR_WIDTH:
        return False
    is_bright, is_dark = small > 0.75 * brightest, small < darkest + 0.25 * brightest
    is_pure = (is_bright | is_dark).all(-1) & is_vivid
    colours = is_bright @ [4, 2, 1]
    lines = sum(
        BAR_COLOURS in bytes(c for c, run in groupby(line[pure].tolist()) if len(list(run)) > 1)
        for line, pure in zip(colours, is_pure, strict=True)
        if pure.mean() > BAR_WIDTH
    )
    return lines >= BAR_SHARE * len(small)

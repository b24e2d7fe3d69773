"""Upright RGB pictures of a video's frames."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av.video import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from alsonet.video.files import read_footage
from alsonet.video.seeking import find_frames


def even_frames(path: Path, count: int) -> Iterator[Image.Image]:
    """`count` pictures, evenly spaced in time."""
    footage, converter = read_footage(path), VideoReformatter()
    for frame, wishes in find_frames(footage, np.array(footage.timeline.middles(count))):
        yield from [upright(frame, converter)] * len(wishes)


def film_strip(path: Path, count: int, size: tuple[int, int]) -> Image.Image:
    """Even frames, side by side."""
    frames = (ImageOps.pad(frame, size, color="white") for frame in even_frames(path, count))
    return Image.fromarray(np.hstack([np.asarray(frame) for frame in frames]))


def upright(frame: VideoFrame, converter: VideoReformatter) -> Image.Image:
    """One `converter` serves a whole video, because it is slow to set up."""
    pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    return Image.fromarray(np.rot90(pixels, round(frame.rotation / 90)))

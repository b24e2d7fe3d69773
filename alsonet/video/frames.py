"""Decode upright RGB frames at chosen times, going forwards only."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np
from av.video import VideoFrame
from PIL import Image, ImageOps

from alsonet.common.errors import InputError
from alsonet.video.files import Timeline, check_size, open_video, read_timeline

# Matroska rounds times to a millisecond; this keeps a time on a frame's edge on the same side.
ROUNDING_SECONDS = 0.002


class Player:
    """Holds two frames: the one on screen, and the next."""

    def __init__(self, path: Path, frames: Iterator[VideoFrame]) -> None:
        first = next(frames, None)
        if first is None:
            raise InputError(f"{path}: holds no frames that can be decoded")
        self.path, self.shown, self.number = path, first, 0
        self._frames, self._upcoming = frames, next(frames, None)

    def play(self, time: float, number: float = inf) -> VideoFrame:
        """Go on to the frame that is on screen at `time`, but not past the frame `number`."""
        while self._upcoming is not None and self.number < number:
            if _frame_time(self._upcoming) > time + ROUNDING_SECONDS:
                break
            self.shown, self._upcoming = self._upcoming, next(self._frames, None)
            self.number += 1
        check_size(self.path, self.shown.width, self.shown.height)
        return self.shown


@dataclass(frozen=True)
class Footage:
    """A video or a span of one. It is read once; spans that share a player are read in order."""

    player: Player
    timeline: Timeline
    latest: float = inf  # no picture that begins after this belongs to it

    def span(self, start: float, end: float) -> "Footage":
        return Footage(self.player, self.timeline.part(start, end), end - 2 * ROUNDING_SECONDS)

    def at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        """The picture on screen at each of the ascending `times`."""
        for time in times:
            yield _upright(self.player.play(min(max(time, self.timeline.start), self.latest)))

    def numbered(self, numbers: Iterable[float]) -> Iterator[Image.Image]:
        """The frames of the ascending `numbers`, from 0. The last stands for any later one."""
        self.player.play(self.timeline.start)
        first = self.player.number
        for number in numbers:
            yield _upright(self.player.play(self.latest, first + number))

    def evenly(self, count: int) -> Iterator[Image.Image]:
        """`count` pictures, evenly spaced in time."""
        return self.at(self.timeline.middles(count))


@contextmanager
def open_footage(path: Path) -> Iterator[Footage]:
    timeline = read_timeline(path)
    with open_video(path) as (container, stream):
        yield Footage(Player(path, container.decode(stream)), timeline)


def even_frames(path: Path, count: int) -> Iterator[Image.Image]:
    with open_footage(path) as footage:
        yield from footage.evenly(count)


def film_strip(path: Path, count: int, size: tuple[int, int]) -> Image.Image:
    """Even frames, side by side."""
    frames = (ImageOps.pad(frame, size, color="white") for frame in even_frames(path, count))
    return Image.fromarray(np.hstack([np.asarray(frame) for frame in frames]))


def _upright(frame: VideoFrame) -> Image.Image:
    quarter_turns = round(frame.rotation / 90)
    return Image.fromarray(np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns))


def _frame_time(frame: VideoFrame) -> float:
    stamp = frame.dts if frame.pts is None else frame.pts
    return -inf if stamp is None or frame.time_base is None else float(stamp * frame.time_base)

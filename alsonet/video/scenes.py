"""Split a long video at its cuts, dissolves and blank stretches. PySceneDetect finds the cuts."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import cv2
import numpy as np
from av.video import VideoFrame
from av.video.reformatter import VideoReformatter
from scenedetect import AdaptiveDetector, FrameTimecode

from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.video.files import Footage, Timeline
from alsonet.video.seeking import ROUNDING_SECONDS, decoder_threads, find_frames

MAX_HOURS = 24
SHORTEST_SPAN = 1.0  # seconds: a shorter caption cannot be read
LOOKS_A_SECOND = 10.0  # in time, so that the cuts do not depend on the frame rate
WIDTH, HEIGHT = 128, 72
WINDOW = 2  # the looks on each side that the detector weighs a change against

REACHES = (0.3, 0.6, 1.0, 1.5)  # seconds from a transition's middle to the scenes on its sides
CELL = 8  # pixels of a thumbnail, which are averaged so that small movements do not count
BLACK, BLANK, PLAIN = 8, 2, 6  # levels of 255: a border's, and the spreads of two kinds of picture
UNLIKE, APART = 0.6, 20  # two scenes' highest correlation, and their least distance in levels
MOST_MISFIT, MOST_DETAIL = 0.075, 0.8  # of a dissolve; the second is a share of its scenes'
HALF_WAY = 0.25  # how far from an even mixture a middle may be; beside a cut it is 0.5
DIP, SAME_SCENE = 0.2, 0.9  # the share of the spread that a dip leaves; a flash's correlation


def split_into_spans(
    timeline: Timeline, cuts: Iterable[float], longest: float
) -> Sequence[tuple[float, float]]:
    """Scenes, with each that is over `longest` seconds in equal parts. They cover the video."""
    end = timeline.start + timeline.duration
    edges = [timeline.start, *(cut for cut in cuts if end - cut >= SHORTEST_SPAN), end]
    return equal_spans(edges, longest)


def equal_spans(edges: Iterable[float], longest: float) -> list[tuple[float, float]]:
    spans: list[tuple[float, float]] = []
    for first, last in pairwise(edges):
        parts = max(1, math.ceil((last - first) / longest - 1e-6))
        spans += pairwise(np.linspace(first, last, parts + 1).tolist())
    return spans


def find_cuts(footage: Footage, progress: bool = False) -> list[float]:
    """The times at which a new scene is on screen."""
    times, rate = look_times(footage)
    return [float(times[n]) for n in changes_of_scene(thumbnails(footage, times, progress), rate)]


def look_times(footage: Footage) -> tuple[np.ndarray, float]:
    """When to look at the video, and how many looks that is a second."""
    timeline = footage.timeline
    if timeline.duration > 3600 * MAX_HOURS:
        raise InputError(f"{footage.path}: longer than the limit of {MAX_HOURS} hours")
    rate = _look_rate(footage)
    return timeline.start + np.arange(max(1, math.ceil(timeline.duration * rate))) / rate, rate


def _look_rate(footage: Footage) -> float:
    """No faster than the frames come: beside a repeated frame, any movement looks like a cut.

    Below one frame a second the video is a slide show, in which each frame may be a scene.
    """
    gaps = np.diff(footage.stamps) * footage.tick
    usual = np.quantile(gaps, 0.5, method="lower") if gaps.size else 0
    gap = float(gaps[abs(gaps - usual) <= ROUNDING_SECONDS].mean()) if usual else 0
    return 1 / gap if 1.01 / LOOKS_A_SECOND < gap < 1.01 * SHORTEST_SPAN else LOOKS_A_SECOND


def looks(footage: Footage, times: np.ndarray, progress: bool = False) -> Iterator[VideoFrame]:
    threads = decoder_threads() + 2  # a thread that skips its frame leaves a core idle
    found = find_frames(footage, times, None, threads, rough=len(footage.shortcuts) > 0)
    frames = (frame for frame, numbers in found for _ in numbers)
    return iter(Progress(frames, "finding scenes", len(times), unit="frame", disable=not progress))


def thumbnails(footage: Footage, times: np.ndarray, progress: bool = False) -> Iterator[np.ndarray]:
    converter = VideoReformatter()
    return (thumbnail(frame, converter) for frame in looks(footage, times, progress))


def thumbnail(frame: VideoFrame, converter: VideoReformatter) -> np.ndarray:
    small = converter.reformat(frame, WIDTH, HEIGHT, "bgr24", interpolation="AREA", threads=1)
    return small.to_ndarray()


def changes_of_scene(pictures: Iterable[np.ndarray], rate: float) -> list[int]:
    changes = Changes(rate)
    for picture in pictures:
        changes.add(picture)
    return changes.found()


class Changes:
    """Finds every change of scene. Takes a video's thumbnails one by one, `rate` a second."""

    def __init__(self, rate: float) -> None:
        self._rate, self._shortest = rate, math.ceil(SHORTEST_SPAN * rate - 0.01)
        self._detector = AdaptiveDetector(min_scene_len=self._shortest, window_width=WINDOW)
        self._gradual, self._looks = Transitions(rate), 0
        self._cuts: list[int] = []

    def add(self, picture: np.ndarray) -> None:
        cuts = self._detector.process_frame(FrameTimecode(self._looks, self._rate), picture)
        self._cuts += [cut.frame_num for cut in cuts]
        self._gradual.add(picture)
        self._looks += 1

    def found(self) -> list[int]:
        """So far, by the numbers of their looks. Of two that lie close, the plainer kind stays."""
        shortest, gradual = self._shortest, self._gradual
        candidates = [(edge, shortest) for edge in (*gradual.blank_edges(shortest), *self._cuts)]
        candidates += [(each.look, max(shortest, each.reach + 1)) for each in sorted(gradual.found)]
        kept = [0]
        for change, room in candidates:
            place = bisect(kept, change)
            if change < self._looks and all(
                abs(change - near) >= room for near in kept[place - 1 : place + 1]
            ):
                kept.insert(place, change)
        return kept[1:]


class Transition(NamedTuple):
    misfit: float  # the lowest is the plainest
    look: int
    reach: int  # in looks


class _Summary(NamedTuple):
    """Of a thumbnail."""

    cells: np.ndarray  # [cells, colours]
    spread: float
    detail: float


class Transitions:
    """Finds dissolves, dips and blanks. Takes a video's thumbnails one by one, `rate` a second."""

    def __init__(self, rate: float) -> None:
        self.found: list[Transition] = []
        self._reaches = sorted({max(1, round(seconds * rate)) for seconds in REACHES})
        self._recent: deque[_Summary] = deque(maxlen=2 * self._reaches[-1] + 1)
        self._is_blank: list[bool] = []

    def add(self, thumbnail: np.ndarray) -> None:
        self._recent.append(after := _summary(thumbnail))
        self._is_blank.append(after.spread < BLANK)
        for reach in (reach for reach in self._reaches if 2 * reach < len(self._recent)):
            misfit = _misfit(self._recent[-1 - 2 * reach], self._recent[-1 - reach], after)
            if misfit < MOST_MISFIT:
                self.found.append(Transition(misfit, len(self._is_blank) - 1 - reach, reach))

    def blank_edges(self, shortest: int) -> list[int]:
        """The looks at which a blank stretch of at least `shortest` looks begins or has ended."""
        edges, start = [], 0
        for is_blank, run in groupby(self._is_blank):
            end = start + len(list(run))
            edges += [start, end] if is_blank and end - start >= shortest else []
            start = end
        return edges


def _summary(thumbnail: np.ndarray) -> _Summary:
    pixels = thumbnail.astype(np.float32)
    cells = cv2.resize(pixels, None, None, 1 / CELL, 1 / CELL, cv2.INTER_AREA).reshape(-1, 3)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    steps = np.square(np.diff(grey, axis=0)[:, 1:]) + np.square(np.diff(grey, axis=1)[1:])
    inside = cv2.erode(grey, np.ones((5, 5)))[1:, 1:] > BLACK / 4  # a border's edge is no detail
    return _Summary(cells, float(cells.std(0).max()), float((steps * inside).mean()) + 1e-3)


def _misfit(before: _Summary, middle: _Summary, after: _Summary) -> float:
    """How unlike a dissolve's middle this is. A dip's is below 0, and a darker one's is lower.

    Half way through a dissolve, the picture is the mean of two unlike ones, and has half their
    detail. A pan also ends on another picture, but passes through none that is their mean.
    """
    if (spread := min(before.spread, after.spread)) < PLAIN:
        return np.inf
    is_dip = middle.spread < DIP * spread
    kept = 4 * middle.detail / (before.detail**0.5 + after.detail**0.5) ** 2  # 1 in a fade
    if kept > MOST_DETAIL and not is_dip:
        return np.inf
    inside = np.maximum(before.cells, after.cells).max(1) > BLACK  # borders are alike in any two
    first, between, last = (each.cells[inside].ravel() for each in (before, middle, after))
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation, distance = np.corrcoef(first, last)[0, 1], np.square(first - last).mean()
    if is_dip:
        return middle.spread / spread - DIP if correlation < SAME_SCENE else np.inf
    if not (correlation < UNLIKE and distance > APART**2):
        return np.inf
    if abs(((between - first) * (last - first)).mean() / distance - 0.5) > HALF_WAY:
        return np.inf
    return float(np.square(between - (first + last) / 2).mean() / distance * kept**2)

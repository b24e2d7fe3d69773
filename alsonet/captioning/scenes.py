"""Split a long video at its scene changes, with PySceneDetect."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from av.video.reformatter import VideoReformatter
from scenedetect import AdaptiveDetector, FrameTimecode
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.video.embedding import decoder_threads
from alsonet.video.files import Footage, Timeline
from alsonet.video.seeking import ROUNDING_SECONDS, find_frames

MAX_HOURS = 24
SHORTEST_SPAN = 1.0  # seconds: a shorter caption cannot be read
LOOKS_A_SECOND = 10  # in time, so that the cuts do not depend on the frame rate
WIDTH, HEIGHT = 128, 72
WINDOW = 2  # the looks on each side that the detector weighs a change against
COLOUR_LEVELS = 8
SAME_SCENE = 0.25  # the share of pixels that may change colour within a scene


class KeyFrame(NamedTuple):
    look: int  # the first that shows it, or a later frame
    colours: np.ndarray


def find_cuts(footage: Footage, progress: bool = False) -> list[float]:
    """The times at which a new scene is on screen."""
    timeline = footage.timeline
    if timeline.duration > 3600 * MAX_HOURS:
        raise InputError(f"{footage.path}: longer than the limit of {MAX_HOURS} hours")
    rate = _look_rate(footage)
    count, previous = math.ceil(timeline.duration * rate), -1
    detector, cuts = _detector(rate), [0]
    hidden = None if progress else True
    with tqdm(desc="finding scenes", total=count, leave=False, disable=hidden) as bar:
        for look, picture in _looks(footage, count, rate):
            looks = [look]
            if look > previous + 1:  # start afresh, as if this picture had stood since the last cut
                detector, looks = _detector(rate), [cuts[-1], *range(look - WINDOW, look + 1)]
            for each in looks:
                clock = FrameTimecode(max(each, 0), rate)
                cuts += [cut.frame_num for cut in detector.process_frame(clock, picture)]
            bar.update(look - previous)
            previous = look
    return [timeline.start + cut / rate for cut in cuts[1:]]


def _look_rate(footage: Footage) -> float:
    """No faster than the frames come: beside a repeated frame, any movement looks like a cut.

    Below one frame a second the video is a slide show, in which each frame may be a scene.
    """
    gaps = np.diff(footage.stamps) * footage.tick
    usual = np.quantile(gaps, 0.5, method="lower") if gaps.size else 0
    gap = float(gaps[abs(gaps - usual) <= ROUNDING_SECONDS].mean()) if usual else 0
    return 1 / gap if 1.01 / LOOKS_A_SECOND < gap < 1.01 * SHORTEST_SPAN else float(LOOKS_A_SECOND)


def _detector(rate: float) -> AdaptiveDetector:
    shortest = math.ceil(SHORTEST_SPAN * rate - 0.01)
    return AdaptiveDetector(min_scene_len=shortest, window_width=WINDOW)


def _looks(footage: Footage, count: int, rate: float) -> Iterator[tuple[int, np.ndarray]]:
    """Each look's picture. Where the next key frame still shows the same scene, it jumps there."""
    times = footage.timeline.start + np.arange(count) / rate
    keys = _key_frames(footage, rate)
    ahead, resume, alike = next(keys, None), 0, 0

    def is_needed(look: int) -> bool:
        return look >= resume

    for look, picture in _thumbnails(footage, times, is_needed):
        if not is_needed(look):
            continue
        yield look, picture
        while ahead is not None and ahead.look <= look:
            ahead, alike = next(keys, None), 0
        if ahead is None:
            continue
        colours = _colours(picture)
        alike = alike + 1 if _same_scene(colours, ahead.colours) else 0
        # Not at once, because the detector reports a cut only some looks after it.
        while alike > WINDOW and ahead is not None and _same_scene(colours, ahead.colours):
            (resume, colours), ahead = ahead, next(keys, None)
        if resume > look:
            alike = 0


def _key_frames(footage: Footage, rate: float) -> Iterator[KeyFrame]:
    """At most one a second."""
    times = footage.shortcuts
    times = times[np.unique(np.floor(times), return_index=True)[1]]
    for number, picture in _thumbnails(footage, times):
        look = math.ceil((times[number] - footage.timeline.start - ROUNDING_SECONDS) * rate)
        yield KeyFrame(look, _colours(picture))


def _thumbnails(
    footage: Footage, times: np.ndarray, is_needed: Callable[[int], bool] = lambda _: True
) -> Iterator[tuple[int, np.ndarray]]:
    converter, rough = VideoReformatter(), len(footage.shortcuts) > 0
    found = find_frames(footage, times, None, decoder_threads(), rough=rough, is_needed=is_needed)
    for frame, numbers in found:
        small = converter.reformat(frame, WIDTH, HEIGHT, "bgr24", interpolation="AREA", threads=1)
        yield from ((number, small.to_ndarray()) for number in numbers)


def _colours(picture: np.ndarray) -> np.ndarray:
    """Each colour's share. Movement changes these far less than a cut does."""
    levels = picture.reshape(-1, 3) // (256 // COLOUR_LEVELS)
    colours = np.ravel_multi_index(tuple(levels.T), (COLOUR_LEVELS,) * 3)
    return np.bincount(colours, minlength=COLOUR_LEVELS**3) / len(levels)


def _same_scene(colours: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.abs(colours - others).sum() / 2 < SAME_SCENE)


def split_into_spans(
    timeline: Timeline, cuts: Iterable[float], longest: float
) -> Sequence[tuple[float, float]]:
    """Scenes, with each that is over `longest` seconds in equal parts. They cover the video."""
    end = timeline.start + timeline.duration
    edges = [timeline.start, *(cut for cut in cuts if end - cut >= SHORTEST_SPAN), end]
    spans: list[tuple[float, float]] = []
    for first, last in pairwise(edges):
        parts = max(1, math.ceil((last - first) / longest - 1e-6))
        spans += pairwise(np.linspace(first, last, parts + 1).tolist())
    return spans

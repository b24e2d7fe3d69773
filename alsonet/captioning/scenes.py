"""Split a long video at its scene changes, with PySceneDetect."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from av.video.reformatter import VideoReformatter
from scenedetect import AdaptiveDetector, FrameTimecode
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.video.embedding import decoder_threads
from alsonet.video.files import Footage, Timeline
from alsonet.video.seeking import find_frames

MAX_HOURS = 24
SHORTEST_SPAN = 1.0  # seconds: a shorter caption cannot be read
LOOKS_A_SECOND = 10  # in time, so that the cuts do not depend on the frame rate
WIDTH, HEIGHT = 128, 72


def find_cuts(footage: Footage, progress: bool = False) -> list[float]:
    """The times at which a new scene is on screen."""
    timeline = footage.timeline
    if timeline.duration > 3600 * MAX_HOURS:
        raise InputError(f"{footage.path}: longer than the limit of {MAX_HOURS} hours")
    detector = AdaptiveDetector(min_scene_len=round(SHORTEST_SPAN * LOOKS_A_SECOND))
    times = (
        timeline.start + np.arange(math.ceil(timeline.duration * LOOKS_A_SECOND)) / LOOKS_A_SECOND
    )
    converter, cuts = VideoReformatter(), []
    hidden = None if progress else True
    with tqdm(desc="finding scenes", total=len(times), leave=False, disable=hidden) as bar:
        for frame, looks in find_frames(footage, times, threads=decoder_threads()):
            small = converter.reformat(
                frame, WIDTH, HEIGHT, "bgr24", interpolation="AREA", threads=1
            )
            for look in looks:
                clock = FrameTimecode(look, float(LOOKS_A_SECOND))
                cuts += detector.process_frame(clock, small.to_ndarray())
            bar.update(len(looks))
    return [timeline.start + cut.frame_num / LOOKS_A_SECOND for cut in cuts]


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

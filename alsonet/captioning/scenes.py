"""Split a long video at its scene changes, with PySceneDetect."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.video.files import Timeline
from alsonet.video.frames import open_footage

MAX_HOURS = 24
SHORTEST_SPAN = 1.0  # seconds: a shorter caption cannot be read
LOOKS_A_SECOND = 10  # in time, so that the cuts do not depend on the frame rate
WIDTH, HEIGHT = 128, 72


def find_cuts(path: Path, progress: bool = False) -> tuple[Timeline, list[float]]:
    """The video's timeline, and the times at which a new scene is on screen."""
    detector = AdaptiveDetector(min_scene_len=round(SHORTEST_SPAN * LOOKS_A_SECOND))
    cuts = []
    with open_footage(path) as footage:
        timeline = footage.timeline
        if timeline.duration > 3600 * MAX_HOURS:
            raise InputError(f"{path}: longer than the limit of {MAX_HOURS} hours")
        looks = range(math.ceil(timeline.duration * LOOKS_A_SECOND))
        for look in tqdm(looks, "finding scenes", leave=False, disable=None if progress else True):
            frame = footage.player.play(timeline.start + look / LOOKS_A_SECOND)
            picture = frame.reformat(WIDTH, HEIGHT, "bgr24", interpolation="AREA").to_ndarray()
            cuts += detector.process_frame(FrameTimecode(look, float(LOOKS_A_SECOND)), picture)
    return timeline, [timeline.start + cut.frame_num / LOOKS_A_SECOND for cut in cuts]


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

"""A long video's spans, each with its features.

Decoding is most of the work in a large video, so there the backbones take their frames from those
that were decoded to find the scenes.
"""

import math
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing

import numpy as np
from av.video import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.features.backbones.embedding import Outcome, embed_in_turn, embed_spans
from alsonet.video.files import Footage
from alsonet.video.frames import AsShown
from alsonet.video.reading import Backbone, Span, Streams
from alsonet.video.scenes import (
    SHORTEST_SPAN,
    Changes,
    equal_spans,
    find_cuts,
    look_times,
    looks,
    split_into_spans,
    thumbnail,
)

HELD_SECONDS = 60  # of small frames; a scene that outlasts them is cut into spans as it comes
UNSETTLED_SECONDS = 6  # a change of scene may still be found this far back
SHORT_SIDE = 256  # pixels of a small frame, unless a backbone reads more


def embed_film(
    backbones: Mapping[str, Backbone], footage: Footage, longest: float, progress: bool
) -> Iterator[tuple[Span, Streams]]:
    """The spans cover the video, and none is over `longest` seconds."""
    wants_neighbours = any(each.wanted(footage.timeline).numbered for each in backbones.values())
    if len(footage.shortcuts) and not wants_neighbours and longest <= HELD_SECONDS / 2:
        spans: list[Span] = []  # it grows ahead of the outcomes
        clips = _in_one_pass(backbones, footage, longest, progress, spans)
        outcomes = embed_in_turn(backbones, clips)
        counted: Iterator[Outcome] = outcomes
    else:
        spans = list(split_into_spans(footage.timeline, find_cuts(footage, progress), longest))
        outcomes = embed_spans(backbones, footage, spans)
        counted = iter(Progress(outcomes, "scenes", len(spans), disable=not progress))
    with closing(outcomes):
        for number, outcome in enumerate(counted):
            if isinstance(outcome, InputError):
                raise outcome
            yield spans[number], outcome


def _in_one_pass(
    backbones: Mapping[str, Backbone],
    footage: Footage,
    longest: float,
    progress: bool,
    spans: list[Span],
) -> Generator[Streams, None, None]:
    """Each span's inputs, as soon as its ends are certain. Adds the span to `spans`."""
    times, rate = look_times(footage)
    held, changes = _HeldFrames(backbones, footage, rate), Changes(rate)
    converter, start = VideoReformatter(), footage.timeline.start
    end = start + footage.timeline.duration
    for look, frame in enumerate(looks(footage, times, progress)):
        changes.add(thumbnail(held.add(frame), converter))
        is_last = look == len(times) - 1
        if times[look] - start < HELD_SECONDS and not is_last:
            continue
        settled = end - SHORTEST_SPAN if is_last else times[look] - UNSETTLED_SECONDS
        cuts = [float(times[cut]) for cut in changes.found()]
        cuts = [cut for cut in cuts if start + SHORTEST_SPAN / 2 < cut <= settled]
        edges = [start, *cuts, end] if is_last else [start, *(cuts or [start + longest])]
        for span in equal_spans(edges, longest):
            spans.append(span)
            yield held.take(span)
        start = edges[-1]


class _HeldFrames:
    """A small copy of each look, from the start of the next span on."""

    def __init__(self, backbones: Mapping[str, Backbone], footage: Footage, rate: float) -> None:
        self._backbones, self._timeline, self._rate = backbones, footage.timeline, rate
        self._as_shown, self._converter = AsShown(footage), VideoReformatter()
        trial = Image.new("RGB", (SHORT_SIDE, SHORT_SIDE))
        self._side = max(SHORT_SIDE, *(max(b.prepare(trial).shape) for b in backbones.values()))
        self._frames: deque[VideoFrame] = deque()
        self._first = 0  # the number of the first look that is held
        self._size: tuple[int, int] | None = None

    def add(self, frame: VideoFrame) -> VideoFrame:
        if self._size is None:
            scale = min(1, self._side / min(frame.width, frame.height))
            self._size = round(frame.width * scale), round(frame.height * scale)
        small = self._converter.reformat(frame, *self._size, interpolation="AREA", threads=1)
        self._frames.append(small)
        return small

    def take(self, span: Span) -> Streams:
        """The backbones' inputs, from the span's own looks. Earlier ones are let go."""
        first, after = (math.ceil(self._looks_before(edge) - 1e-6) for edge in span)
        while self._first < first and len(self._frames) > 1:
            self._frames.popleft()
            self._first += 1
        last = max(0, min(after - self._first, len(self._frames)) - 1)
        pictures: dict[int, Image.Image] = {}
        streams = {}
        for stream, backbone in self._backbones.items():
            times = backbone.wanted(self._timeline.part(*span)).places
            numbers = np.round([self._looks_before(time) - self._first for time in times.flat])
            inputs = []
            for number in numbers.clip(0, last).astype(int).tolist():
                if number not in pictures:
                    pictures[number] = self._as_shown(self._frames[number])
                inputs.append(backbone.prepare(pictures[number]))
            streams[stream] = np.stack(inputs).reshape(*times.shape, *inputs[0].shape)
        return streams

    def _looks_before(self, time: float) -> float:
        return (time - self._timeline.start) * self._rate

"""Read a video once, for all its backbones and all its spans."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from alsonet.common.errors import InputError, reading
from alsonet.store.recipes import Arithmetic
from alsonet.video.files import PICTURES_A_SECOND, Footage, Timeline
from alsonet.video.frames import AsShown
from alsonet.video.pictures import check_size
from alsonet.video.seeking import ROUNDING_SECONDS, find_frames, frame_numbers

KEY_FRAME_REACH = 1 / 6  # of a span, so that each of three vectors stays in its own third

Span = tuple[float, float]
Streams = dict[str, np.ndarray]  # one clip: stream -> its vectors, or the frames that make them


@dataclass(frozen=True)
class Wanted:
    places: np.ndarray  # [vectors] or [vectors, frames]: times in seconds
    numbered: bool = False  # the places are numbers of frames instead, from the clip's first


class Backbone(Protocol):
    @property
    def arithmetic(self) -> Arithmetic | None:
        """What its network computes in. None if it has no network."""

    def wanted(self, timeline: Timeline) -> Wanted:
        """The frames of a clip that make its vectors."""

    def prepare(self, picture: Image.Image) -> np.ndarray:
        """One frame, scaled for the backbone. Several threads call this at once."""

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """From the prepared frames of a batch of vectors: [vectors, width]."""


class Part(NamedTuple):
    path: Path
    span: Span  # on a player's clock


class Frames(NamedTuple):
    pixels: np.ndarray  # [frames, height, width, RGB]
    label: str  # for errors


def read_frames(backbones: Mapping[str, Backbone], frames: Frames) -> Streams:
    """As from a folder of these frames."""
    pixels, label = frames
    if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[3] != 3 or not pixels.size:
        raise InputError(
            f"{label}: frames must be uint8 of the shape (frames, height, width, 3), not"
            f" {pixels.dtype} of {pixels.shape}"
        )
    check_size(Path(label), pixels.shape[2], pixels.shape[1])
    timeline, streams = Timeline(0, len(pixels) / PICTURES_A_SECOND, len(pixels)), {}
    for stream, backbone in backbones.items():
        wanted = backbone.wanted(timeline)
        by_time = (wanted.places + ROUNDING_SECONDS) * PICTURES_A_SECOND
        numbers = (wanted.places if wanted.numbered else by_time).clip(0, len(pixels) - 1)
        inputs = np.stack([backbone.prepare(Image.fromarray(pixels[int(n)])) for n in numbers.flat])
        streams[stream] = inputs.reshape(*numbers.shape, *inputs.shape[1:])
    return streams


def read_clips(
    backbones: Mapping[str, Backbone],
    footage: Footage,
    spans: Sequence[Span] | None = None,
    threads: int = 1,
) -> Generator[Streams, None, None]:
    """Each backbone's inputs for each of `spans`, which are in order, or for the whole video."""
    keys = footage.shortcuts
    clips = [
        {stream: _wanted(backbone, footage, span, keys) for stream, backbone in backbones.items()}
        for span in ([None] if spans is None else spans)
    ]
    parts = [(stream, wanted) for clip in clips for stream, wanted in clip.items()]
    sizes = [wanted.places.size for _, wanted in parts]
    found = find_frames(
        footage,
        np.concatenate([wanted.places.ravel() for _, wanted in parts]),
        np.repeat([wanted.numbered for _, wanted in parts], sizes),
        threads,
    )
    streams = np.repeat([stream for stream, _ in parts], sizes)
    prepared: dict[int, np.ndarray] = {}  # frames that came before their turn
    as_shown = AsShown(footage)

    def take(wish: int) -> np.ndarray:
        while wish not in prepared:
            frame, met = next(found)
            picture = as_shown(frame)
            inputs = {stream: backbones[stream].prepare(picture) for stream in set(streams[met])}
            prepared.update({each: inputs[streams[each]] for each in met})
        return prepared.pop(wish)

    wishes = iter(range(len(streams)))
    for clip in clips:
        frames_by_stream = {}
        for stream, wanted in clip.items():
            with reading(footage.path):
                inputs = [take(next(wishes)) for _ in wanted.places.flat]
            if len({each.shape for each in inputs}) > 1:
                raise InputError(f"{footage.path}: its frames differ in shape")
            frames = np.stack(inputs)
            frames_by_stream[stream] = frames.reshape(*wanted.places.shape, *frames.shape[1:])
        yield frames_by_stream


def _wanted(backbone: Backbone, footage: Footage, span: Span | None, keys: np.ndarray) -> Wanted:
    """As places in the whole video. A span never gets a frame of its neighbours."""
    if span is None:
        return backbone.wanted(footage.timeline)
    wanted = backbone.wanted(footage.timeline.part(*span))
    edges = np.array([span[0], span[1] - 2 * ROUNDING_SECONDS])
    if not wanted.numbered:
        return Wanted(np.clip(_onto_key_frames(wanted.places, keys, span), *edges))
    first, last = frame_numbers(footage, edges)
    return Wanted(np.minimum(first + wanted.places, last), numbered=True)


def _onto_key_frames(times: np.ndarray, keys: np.ndarray, span: Span) -> np.ndarray:
    """Start each vector's frames at the nearest key frame of the span, if one is close."""
    windows = times.reshape(len(times), -1).copy()
    first, last = np.searchsorted(keys, np.array(span) - ROUNDING_SECONDS)
    for window in windows:
        shifts = keys[first:last] - window.min()
        shifts = shifts[window.max() + shifts < span[1]]
        nearest = min(shifts, key=abs, default=0)
        if abs(nearest) <= KEY_FRAME_REACH * (span[1] - span[0]):
            window += nearest
    return windows.reshape(times.shape)

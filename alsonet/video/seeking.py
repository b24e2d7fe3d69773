"""Decode the wanted frames of a video, as few others as its format allows, and past any damage."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain, groupby, pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from PIL import Image

from alsonet.common.errors import InputError, print_warning
from alsonet.common.threads import thread_count
from alsonet.video.files import Footage, open_video
from alsonet.video.pictures import check_size, read_animation, read_picture, too_large

MAX_DECODER_THREADS = 8  # each holds frames of its own
# Matroska rounds times to a millisecond; this keeps a time on a frame's edge on the same side.
ROUNDING_SECONDS = 0.002
PROGRESSIVE = 1  # FFmpeg's AV_FIELD_PROGRESSIVE
FEWEST_GOOD = 0.5  # of the frames
# Matrices that FFmpeg's scaler does not convert to RGB, by their number in ITU-T H.273.
RARE_MATRICES = {
    8: "YCgCo",
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "chroma-derived",
    13: "chroma-derived with constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}

Found = tuple[VideoFrame, list[int]]  # a frame, and the wishes that it answers

_judged: "WeakSet[Footage]" = WeakSet()  # so that a video that is read twice gets one warning


class _Request(NamedTuple):
    footage: Footage
    places: np.ndarray
    numbered: np.ndarray
    wishes: np.ndarray  # the indexes of the places that still lack their frame


def find_frames(
    footage: Footage,
    places: np.ndarray,
    numbered: np.ndarray | None = None,
    threads: int = 1,
    *,
    rough: bool = False,
) -> Iterator[Found]:
    """The frames at `places`, as they come in the video, each with its indexes in `places`.

    A place is a time, or a frame's number from 0 where `numbered` is true. The first and last
    frames stand for any place beyond them. `rough` leaves out deblocking, which a thumbnail does
    not miss.
    """
    numbered = np.zeros(len(places), bool) if numbered is None else numbered
    if footage.pictures:
        everything = _Request(footage, places, numbered, np.arange(len(places)))
        stamps, mets = zip(*_by_frame(everything, _wanted_stamps(everything)), strict=True)
        pictures = _pictures(footage, np.searchsorted(footage.stamps, stamps).tolist())
        for picture, met in zip(pictures, mets, strict=True):
            yield VideoFrame.from_ndarray(np.asarray(picture), format="rgb24"), met
        return
    if footage.counted:
        places = np.where(numbered, places, frame_numbers(footage, places))
        numbered = np.ones_like(numbered)
    waiting = dict.fromkeys(range(len(places)))
    for method in (_by_seeking, _by_playing) if footage.seekable else (_by_playing,):
        if not (wishes := np.fromiter(waiting, int)).size:
            return
        with open_video(footage.path) as (container, stream):
            codec = stream.codec_context
            codec.thread_count, codec.thread_type = threads, "AUTO"
            codec.options = codec.options | ({"skip_loop_filter": "all"} if rough else {})
            request = _Request(footage, places, numbered, wishes)
            for frame, met in method(container, stream, request):
                check_frame(footage.path, frame)
                for wish in met:
                    del waiting[wish]
                yield frame, met


def _pictures(footage: Footage, numbers: list[int]) -> Iterator[Image.Image]:
    if len(footage.pictures) < len(footage.stamps):
        return read_animation(footage.path, numbers)
    return (read_picture(footage.pictures[number]) for number in numbers)


def frame_numbers(footage: Footage, times: np.ndarray) -> np.ndarray:
    """The number of the frame that is on screen at each time."""
    stamps = np.floor((times + ROUNDING_SECONDS) / footage.tick + 1e-6).astype(np.int64)
    return np.asarray(np.maximum(np.searchsorted(footage.stamps, stamps, "right") - 1, 0))


def _by_frame(request: _Request, stamps: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each wanted frame's stamp, ascending, with the wishes that it answers."""
    in_order = sorted(request.wishes.tolist(), key=stamps.__getitem__)
    for stamp, group in groupby(in_order, stamps.__getitem__):
        yield stamp, list(group)


def _wanted_stamps(request: _Request) -> list[int]:
    footage, places, numbered, *_ = request
    numbers = np.where(numbered, places, frame_numbers(footage, places)).astype(np.int64)
    return list(footage.stamps[np.minimum(numbers, len(footage.stamps) - 1)].tolist())


def _by_seeking(
    container: InputContainer, stream: VideoStream, request: _Request
) -> Iterator[Found]:
    """Stops early if a frame is not where the packets said, which leaves the rest to playing."""
    stamps = _wanted_stamps(request)
    seeker = _Seeker(container, stream, request.footage, {stamps[w] for w in request.wishes})
    with closing(seeker), suppress(av.FFmpegError):
        for stamp, met in _by_frame(request, stamps):
            if (frame := seeker.frame(stamp)) is None:
                return
            yield frame, met


class _Seeker:
    """Goes forwards through the `wanted` stamps."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, footage: Footage, wanted: set[int]
    ) -> None:
        self._container, self._stream, self._wanted = container, stream, wanted
        self._keys, self._key_stamps = footage.keys, footage.keys[:, 0].copy()
        self._packets_read = 0
        self._frames = self._decode(container.demux(stream))

    def frame(self, stamp: int) -> VideoFrame | None:
        key = max(0, int(np.searchsorted(self._key_stamps, stamp, "right")) - 1)
        key_stamp, seek_stamp, packet_number = self._keys[key].tolist()
        # A seek lands on a key frame, so it saves nothing once that one has been read.
        if key > 0 and packet_number > self._packets_read:
            self._container.seek(min(key_stamp, seek_stamp), stream=self._stream)
            packets = self._container.demux(self._stream)
            first = next(p for p in packets if p.pts is None or p.pts >= key_stamp)
            if first.pts != key_stamp:
                return None
            self._packets_read = packet_number
            self._frames = self._decode(chain([first], packets))
            start = next((f for f in self._frames if f.pts is None or f.pts >= key_stamp), None)
            if start is None or not start.key_frame:  # some files mark every packet as a key
                return None
            self._frames = chain([start], self._frames)
        frame = next((f for f in self._frames if f.pts is None or f.pts >= stamp), None)
        return frame if frame is not None and frame.pts == stamp else None

    def close(self) -> None:
        """Frees the decoder's frames now, and not at the next garbage collection."""
        self._frames = iter(())

    def _decode(self, packets: Iterator["av.Packet[VideoStream]"]) -> Iterator[VideoFrame]:
        codec = self._stream.codec_context
        # H.264 marks the frames that no other needs. Interlaced, a frame may be two packets.
        may_skip = codec.name == "h264" and codec.field_order == PROGRESSIVE
        for packet in packets:
            if may_skip:
                codec.skip_frame = "DEFAULT" if packet.pts in self._wanted else "NONREF"
            self._packets_read += 1
            yield from packet.decode()


def _by_playing(
    container: InputContainer, stream: VideoStream, request: _Request
) -> Iterator[Found]:
    """Decodes every frame up to the last place, and trusts only what the decoder gives."""
    footage, places, numbered, wishes = request
    order = wishes[np.argsort(places[wishes], kind="stable")]
    by_time, by_number = (deque(order[numbered[order] == kind].tolist()) for kind in (False, True))
    frames = chain(good_frames(container, stream, footage), [None])
    for number, (frame, upcoming) in enumerate(pairwise(frames)):
        until_time, until_number = (inf, inf) if upcoming is None else (_time(upcoming), number)
        met = []
        while by_time and places[by_time[0]] + ROUNDING_SECONDS < until_time:
            met.append(by_time.popleft())
        while by_number and places[by_number[0]] <= until_number:
            met.append(by_number.popleft())
        if met and frame is not None:
            yield frame, met
        if not by_time and not by_number:
            return
    raise InputError(f"{footage.path}: holds no frames that can be decoded")


def _time(frame: VideoFrame) -> float:
    stamp = frame.dts if frame.pts is None else frame.pts
    return -inf if stamp is None or frame.time_base is None else float(stamp * frame.time_base)


def check_frame(path: Path, frame: VideoFrame) -> None:
    check_size(path, frame.width, frame.height)
    if matrix := RARE_MATRICES.get(frame.colorspace):
        raise InputError(
            f"{path}: its colour matrix, {matrix}, cannot be converted; encode it again in BT.709"
        )


def good_frames(
    container: InputContainer, stream: VideoStream, footage: Footage
) -> Iterator[VideoFrame]:
    """Every frame that decodes. The first sign of damage has the whole video judged."""
    count = 0
    for frame in _decode(container, stream, lambda: _judge(footage)):
        count += 1
        yield frame
    if count < FEWEST_GOOD * footage.timeline.frames:  # some decoders drop frames in silence
        _judge(footage)


def _judge(footage: Footage) -> None:
    """From all frames, so that the verdict does not depend on which were wanted."""
    if footage in _judged:
        return
    with open_video(footage.path) as (container, stream):
        codec = stream.codec_context
        codec.thread_count = 1  # or the size of a refused frame stays in another thread
        frames = _decode(
            container, stream, lambda: check_size(footage.path, codec.width, codec.height)
        )
        good, total = sum(1 for _ in frames), footage.timeline.frames
    cause = f"{footage.path}: {max(1, total - good)} of its {total} frames cannot be decoded"
    if good < FEWEST_GOOD * total:
        if not footage.pixels:  # some decoders keep no size that they have refused
            cause = f"{too_large(footage.path)}, or their size cannot be read"
        raise InputError(cause)
    print_warning(f"{cause}; using the others")
    _judged.add(footage)


def _decode(
    container: InputContainer, stream: VideoStream, on_error: Callable[[], None]
) -> Iterator[VideoFrame]:
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            on_error()
        else:
            yield from frames


def decoder_threads(readers: int = 1) -> int:
    return min(MAX_DECODER_THREADS, max(1, thread_count() // readers))

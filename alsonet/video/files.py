"""A clip's file: measure where its frames lie, open it within the limits, and hash it."""

from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video import VideoStream

from alsonet.common.errors import InputError, reading
from alsonet.common.files import digest
from alsonet.video.pictures import (
    MAX_SIZE,
    check_file,
    check_size,
    frame_durations,
    holds_picture,
    holds_video,
    is_animated,
    is_picture,
    numbered_frames,
    open_picture,
)

BARE_STREAMS = ("h264", "hevc")  # as security cameras write them, with no clock
# Containers that hold their own pictures. Playlists, which open other files, are left out.
CONTAINERS = (
    *("mov", "matroska", "avi", "gif", "mpegts", "mpeg", "flv", "ogg", "asf"),
    *("mxf", "dv", "rm", "mpegvideo", "yuv4mpegpipe", *BARE_STREAMS),
)
JOINABLE = ("mpegts", "mpeg", "flv", "ogg")  # containers that survive being joined byte for byte
COVERS = Disposition.attached_pic | Disposition.timed_thumbnails
PACKETS_TRIED = 2_000  # a track with one picture among the first so many is a still

LONGEST_PAUSE = 10  # seconds, as in FFmpeg; or that many usual gaps between frames, if longer
PICTURES_A_SECOND = 25  # a folder of frames does not say
CUT_SLACK = 1.0  # seconds by which a file may differ from the span that it was cut to
OVERRUN = 0.1  # the share of a span that may also lie past the end, as rounded times do
LARGE_FRAME = 960 * 540  # pixels; from here on, decoding outweighs the backbone


@dataclass(frozen=True)
class Timeline:
    """When a video's pictures start and how long they last, in seconds."""

    start: float
    duration: float
    frames: int
    origin: float = 0  # where a player's clock starts: the first picture or sound

    def middles(self, count: int) -> list[float]:
        """The middle of each of `count` equal spans."""
        return [self.start + self.duration * (span + 0.5) / count for span in range(count)]

    def part(self, start: float, end: float) -> "Timeline":
        frames = max(1, round(self.frames * (end - start) / (self.duration or 1)))
        return Timeline(start, end - start, frames, self.origin)

    @property
    def length(self) -> float:
        """As a player shows it."""
        return self.start + self.duration - self.origin

    def place(self, span: tuple[float, float]) -> tuple[float, float] | None:
        """From a player's clock to the video's own. A file just as long was cut out already."""
        start, end = (self.origin + time for time in span)
        first, last = self.start, self.start + self.duration
        if end > last + CUT_SLACK and abs(end - start - self.duration) <= CUT_SLACK:
            return first, last
        if start >= last or end <= first or end > last + CUT_SLACK + OVERRUN * (end - start):
            return None
        return max(first, start), min(last, end)


@dataclass(frozen=True, eq=False)
class Footage:
    """A clip, and where its frames lie. Stamps count in `tick`s of a second."""

    path: Path
    timeline: Timeline
    tick: float
    stamps: np.ndarray  # of the frames that are shown, ascending
    keys: np.ndarray  # [key frames, 3]: its stamp, the stamp to seek, and its packet's number
    seekable: bool  # whether each frame can be found by its stamp
    pixels: int  # of a frame
    pictures: tuple[Path, ...] = ()  # a file for each frame, or one that is animated
    counted: bool = False  # the frames' own stamps are wrong, so the n-th frame has the n-th stamp
    pixel_aspect: float = 1  # a pixel's width over its height

    @property
    def shortcuts(self) -> np.ndarray:
        """The key frames' times, if they save enough decoding to prefer them to other frames."""
        worthwhile = self.seekable and self.pixels >= LARGE_FRAME
        return self.keys[:, 0] * self.tick if worthwhile else np.empty(0)

    def place(self, span: tuple[float, float]) -> tuple[float, float]:
        """As the timeline does, but a span that lies outside is an error."""
        if (placed := self.timeline.place(span)) is None:
            raise self.outside(span)
        return placed

    def outside(self, span: tuple[float, float]) -> InputError:
        return InputError(
            f"{self.path}: lasts {self.timeline.length:.1f} s, and so has no span from"
            f" {span[0]:g} to {span[1]:g} s"
        )


def read_footage(path: Path) -> Footage:
    """Of a video, a folder of numbered frames, or one picture, which may be animated."""
    with reading(path):
        is_one = (
            not holds_video(path) if is_picture(path) else not path.suffix and holds_picture(path)
        )
        if is_one or path.is_dir():
            return _measure_pictures(path)
        return _measure_video(path)


def _measure_pictures(path: Path) -> Footage:
    pictures = tuple(numbered_frames(path)) if path.is_dir() else (path,)
    if not pictures:
        raise InputError(
            f"{path}: a folder of numbered frames needs pictures whose names differ only in a"
            " number, such as 1.jpg and 2.jpg"
        )
    for picture in pictures:
        check_file(picture)
    with open_picture(pictures[0]) as first:
        pixels = first.width * first.height
        tick, ticks = 1 / PICTURES_A_SECOND, [1] * len(pictures)
        if is_animated(first) and not path.is_dir():
            tick, ticks = 0.001, frame_durations(first, path)
    timeline, stamps = Timeline(0, sum(ticks) * tick, len(ticks)), np.cumsum([0, *ticks[:-1]])
    return Footage(path, timeline, tick, stamps, np.empty((0, 3)), True, pixels, pictures)


def _measure_video(path: Path) -> Footage:
    """Measure a video from its packets, because headers lie about frame counts."""
    with open_video(path) as (container, stream):
        stamps, decoded, keys, packets = array("q"), array("q"), array("q"), 0
        lengths, any_stream_end, broken, all_stamped = array("q"), -inf, False, True
        name = container.format.name
        for packet in container.demux():
            stamp, base = packet.dts if packet.pts is None else packet.pts, packet.time_base
            is_video = packet.stream.index == stream.index
            if name in BARE_STREAMS and packet.size:
                stamp = stamps[-1] + lengths[-1] if stamps else 0
            if is_video and packet.size:
                all_stamped &= packet.pts is not None
                if packet.is_keyframe and stamp is not None:
                    keys.extend([stamp, stamp if packet.dts is None else packet.dts, packets])
                packets += 1
            if stamp is None or base is None or packet.is_discard:
                continue
            packet_end = (stamp + (packet.duration or 0)) * base.numerator / base.denominator
            any_stream_end, broken = max(any_stream_end, packet_end), packet.is_corrupt
            if is_video:
                stamps.append(stamp)
                decoded.append(stamp if packet.dts is None else packet.dts)
                lengths.append(packet.duration or 0)
        if not stamps or stream.time_base is None:
            raise InputError(f"{path}: holds no frames, or is cut short")
        tick = float(stream.time_base)
        joined = on_one_clock(np.array(decoded), stamps[0], tick) if name in JOINABLE else None
        # These containers store only the order of decoding, and FFmpeg guesses that of showing.
        guessed = name in ("avi", "asf") and bool(stream.codec_context.has_b_frames)
        counted = guessed or joined is not None or name in BARE_STREAMS
        shown = np.sort(decoded if guessed else stamps if joined is None else joined)
        key_frames = np.reshape(keys, (-1, 3))
        first, last = (float(int(stamp) * stream.time_base) for stamp in shown[[0, -1]])
        frame_gap = (last - first) / max(1, len(shown) - 1)
        # A packet lasts until the next is decoded, which with B-frames is not how long it is shown.
        end = float((max(stamps) + min(lengths[np.argmax(stamps)], lengths[-1])) * stream.time_base)
        if end == last or counted:
            end = last + (frame_gap or end - last)
        declared = _declared_duration(container, stream) if joined is None else 0
        if broken or declared - any_stream_end > max(0.25, 2 * frame_gap, 0.02 * declared):
            raise InputError(f"{path}: cut short, the data ends after {end - first:.1f} s")
        origin = first if container.start_time is None else container.start_time / av.time_base
        timeline = Timeline(first, end - first, len(shown), min(first, origin))
        ascending = all((np.diff(each) > 0).all() for each in (shown, key_frames[:, 0]))
        seekable = all_stamped and ascending and not counted and len(key_frames) > 0
        pixels, aspect = stream.width * stream.height, float(stream.sample_aspect_ratio or 1)
        check_size(path, round(stream.width * aspect), stream.height)
        return Footage(
            path, timeline, tick, shown, key_frames, seekable, pixels, (), counted, aspect
        )


def on_one_clock(decoded: np.ndarray, start: int, tick: float) -> np.ndarray | None:
    """A stamp for each packet, from `start`, with no break. None if the clock has no break.

    A recording begins where the packets' decoding stamps go back, or leap.
    """
    gaps = np.diff(decoded)
    usual = int(np.median(gaps[gaps > 0])) if (gaps > 0).any() else round(1 / tick)
    breaks = (gaps < 0) | (gaps > LONGEST_PAUSE * max(usual, 1 / tick))
    return np.cumsum([start, *np.where(breaks, usual, gaps)]) if breaks.any() else None


def _declared_duration(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name in ("mpegts", "mpeg", "mpegvideo"):  # FFmpeg only guesses theirs
        return 0
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg shrinks a cut AVI's duration to fit the file, but keeps the header's tick count.
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    check_file(path)
    with reading(path):
        try:
            with _open(path) as container:
                stream = _shown_track(path, container)
                check_size(path, stream.width, stream.height)
                stream.codec_context.options = _limits()  # frames may grow in mid-stream
                yield container, stream
        except PermissionError:
            raise
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{path}: not a video, or cut short ({error.strerror})") from None


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    # A file object, so that FFmpeg never reads the name as a URL.
    with (
        path.open("rb") as file,
        av.open(
            file,
            mode="r",
            container_options={"format_whitelist": ",".join(CONTAINERS), "export_xmp": "1"},
            options=_limits(),
            metadata_errors="ignore",
        ) as container,
    ):
        yield container


def _limits() -> dict[str, str]:
    return {"max_pixels": str(MAX_SIZE[0] * MAX_SIZE[1])}


def _shown_track(path: Path, container: InputContainer) -> VideoStream:
    """One that moves; of those, the one that is marked as the default; of those, the largest."""
    tracks = [s for s in container.streams.video if s.codec_context and not s.disposition & COVERS]
    if not tracks:
        raise InputError(f"{path}: holds no video stream that can be decoded")
    if len(tracks) == 1:
        return tracks[0]
    with _open(path) as again:
        packets = islice(again.demux(video=tuple(range(len(again.streams.video)))), PACKETS_TRIED)
        pictures = Counter(packet.stream.index for packet in packets if packet.size)

    def rank(track: VideoStream) -> tuple[bool, bool, int]:
        is_default = bool(track.disposition & Disposition.default)
        return pictures[track.index] > 1, is_default, track.width * track.height

    return max(tracks, key=rank)


def clip_hash(path: Path) -> str:
    """Of the bytes of its file, or of its numbered frames. Catalogues and caches store it."""
    return digest(numbered_frames(path) if path.is_dir() else [path])

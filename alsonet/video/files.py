"""Open a clip within the limits, and measure it."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoStream

from alsonet.common.errors import InputError
from alsonet.common.pictures import is_picture, numbered_frames
from alsonet.video.pictures import MAX_SIZE, check_file, check_size, open_picture

JOINABLE = ("mpegts", "mpeg", "flv", "ogg")  # containers that survive being joined byte for byte
LONGEST_PAUSE = 10  # seconds, as in FFmpeg; or that many usual gaps between frames, if longer
PICTURES_A_SECOND = 25  # a folder of frames does not say
CUT_SLACK = 1.0  # seconds by which a file may differ from the span that it was cut to
OVERRUN = 0.1  # the share of a span that may also lie past the end, as rounded times do
LARGE_FRAME = 960 * 540  # pixels; from here on, decoding outweighs the backbone
# Containers that hold their own pictures. Playlists, which open other files, are left out.
CONTAINERS = "mov,matroska,avi,gif,mpegts,mpeg,flv,ogg,asf"


def on_one_clock(decoded: np.ndarray, start: int, tick: float) -> np.ndarray | None:
    """A stamp for each packet, from `start`, with no break. None if the clock has no break.

    A recording begins where the packets' decoding stamps go back, or leap.
    """
    gaps = np.diff(decoded)
    usual = int(np.median(gaps[gaps > 0])) if (gaps > 0).any() else round(1 / tick)
    breaks = (gaps < 0) | (gaps > LONGEST_PAUSE * max(usual, 1 / tick))
    return np.cumsum([start, *np.where(breaks, usual, gaps)]) if breaks.any() else None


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
    pictures: tuple[Path, ...] = ()  # the frames, if each is a file
    counted: bool = False  # the frames' own stamps are wrong, so the n-th frame has the n-th stamp
    pixel_aspect: float = 1  # a pixel's width over its height

    @property
    def shortcuts(self) -> np.ndarray:
        """The key frames' times, if they save enough decoding to prefer them to other frames."""
        worthwhile = self.seekable and self.pixels >= LARGE_FRAME
        return self.keys[:, 0] * self.tick if worthwhile else np.empty(0)

    def place(self, span: tuple[float, float]) -> tuple[float, float]:
        """From a player's clock to the video's own. A file just as long was cut out already."""
        timeline = self.timeline
        start, end = (timeline.origin + time for time in span)
        first, last = timeline.start, timeline.start + timeline.duration
        if end > last + CUT_SLACK and abs(end - start - timeline.duration) <= CUT_SLACK:
            return first, last
        if start >= last or end <= first or end > last + CUT_SLACK + OVERRUN * (end - start):
            raise InputError(
                f"{self.path}: lasts {last - timeline.origin:.1f} s, and so has no span from"
                f" {span[0]:g} to {span[1]:g} s"
            )
        return max(first, start), min(last, end)


def read_footage(path: Path) -> Footage:
    """Of a video, a folder of numbered frames, or one picture."""
    if not (path.is_dir() or is_picture(path)):
        return _measure_video(path)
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
    count, tick = len(pictures), 1 / PICTURES_A_SECOND
    timeline = Timeline(0, count * tick, count)
    return Footage(path, timeline, tick, np.arange(count), np.empty((0, 3)), True, pixels, pictures)


def _measure_video(path: Path) -> Footage:
    """Measure a video from its packets, because headers lie about frame counts."""
    with open_video(path) as (container, stream):
        stamps, decoded, keys, packets = array("q"), array("q"), array("q"), 0
        end, any_stream_end, broken, all_stamped = -inf, -inf, False, True
        for packet in container.demux():
            stamp, base = packet.dts if packet.pts is None else packet.pts, packet.time_base
            is_video = packet.stream.index == stream.index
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
                end = max(end, packet_end)
        if not stamps or stream.time_base is None:
            raise InputError(f"{path}: holds no frames, or is cut short")
        tick, name = float(stream.time_base), container.format.name
        joined = on_one_clock(np.array(decoded), stamps[0], tick) if name in JOINABLE else None
        # These containers store only the order of decoding, and FFmpeg guesses that of showing.
        guessed = name in ("avi", "asf") and bool(stream.codec_context.has_b_frames)
        counted = guessed or joined is not None
        shown = np.sort(decoded if guessed else stamps if joined is None else joined)
        key_frames = np.reshape(keys, (-1, 3))
        first, last = (float(int(stamp) * stream.time_base) for stamp in shown[[0, -1]])
        frame_gap = (last - first) / max(1, len(shown) - 1)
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


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    check_file(path)
    limits = {"max_pixels": str(MAX_SIZE[0] * MAX_SIZE[1])}
    try:
        # A file object, so that FFmpeg never reads the name as a URL.
        with (
            path.open("rb") as file,
            av.open(
                file,
                mode="r",
                container_options={"format_whitelist": CONTAINERS},
                options=limits,
                metadata_errors="ignore",
            ) as container,
        ):
            cover_art = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover_art]
            if not streams or streams[0].codec_context is None:
                raise InputError(f"{path}: holds no video stream that can be decoded")
            check_size(path, streams[0].width, streams[0].height)
            streams[0].codec_context.options = limits  # frames may grow in mid-stream
            yield container, streams[0]
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: not a video, or cut short ({error.strerror})") from None


def _declared_duration(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg shrinks a cut AVI's duration to fit the file, but keeps the header's tick count.
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base

"""Decode upright RGB frames at chosen times."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from PIL import Image

from alsonet.common.errors import InputError

MAX_PIXELS = 8192 * 4320
# Containers that hold their own pictures. Playlists, which open other files, are left out.
CONTAINERS = "mov,matroska,avi,gif,mpegts,mpeg,flv,ogg,asf"
# Matroska rounds times to a millisecond; this keeps a time on a frame's edge on the same side.
ROUNDING_SECONDS = 0.002


@dataclass(frozen=True)
class Timeline:
    """When a video's pictures start and how long they last, in seconds."""

    start: float
    duration: float
    frames: int

    def middles(self, count: int) -> list[float]:
        """The middle of each of `count` equal spans."""
        return [self.start + self.duration * (span + 0.5) / count for span in range(count)]


def read_timeline(path: Path) -> Timeline:
    """Measure a video from its packets, because headers lie about frame counts."""
    with _open_video(path) as (container, stream):
        first, last, end, any_stream_end, count, broken = inf, -inf, -inf, -inf, 0, False
        for packet in container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or packet.time_base is None or packet.is_discard:
                continue
            time = float(stamp * packet.time_base)
            packet_end = time + float((packet.duration or 0) * packet.time_base)
            any_stream_end, broken = max(any_stream_end, packet_end), packet.is_corrupt
            if packet.stream.index == stream.index:
                first, last, end = min(first, time), max(last, time), max(end, packet_end)
                count += 1
        if count == 0:
            raise InputError(f"{path}: holds no frames, or is cut short")
        frame_gap = (last - first) / max(1, count - 1)
        if end == last:
            end += frame_gap
        declared = _declared_duration(container, stream)
        if broken or declared - any_stream_end > max(0.25, 2 * frame_gap, 0.02 * declared):
            raise InputError(f"{path}: cut short, the data ends after {end - first:.1f} s")
        return Timeline(first, end - first, count)


def read_frames(path: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The picture on screen at each of the ascending `times`, one in memory at a time."""
    return _read(path, (t + ROUNDING_SECONDS for t in times), lambda _, frame: _frame_time(frame))


def read_numbered_frames(path: Path, numbers: Iterable[float]) -> Iterator[Image.Image]:
    """The frames of the ascending `numbers`, from 0. The last frame stands for any later one."""
    return _read(path, numbers, lambda number, _: number)


def even_frames(path: Path, count: int) -> Iterator[Image.Image]:
    """`count` pictures, evenly spaced in time."""
    return read_frames(path, read_timeline(path).middles(count))


def _read(
    path: Path, places: Iterable[float], place_of: Callable[[int, VideoFrame], float]
) -> Iterator[Image.Image]:
    with _open_video(path) as (container, stream):
        frames = enumerate(container.decode(stream))
        shown = next(frames, None)
        if shown is None:
            raise InputError(f"{path}: holds no frames that can be decoded")
        upcoming = next(frames, None)
        for place in places:
            while upcoming is not None and place_of(*upcoming) <= place:
                shown, upcoming = upcoming, next(frames, None)
            _, frame = shown
            quarter_turns = round(frame.rotation / 90)
            yield Image.fromarray(np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns))


def _frame_time(frame: VideoFrame) -> float:
    stamp = frame.dts if frame.pts is None else frame.pts
    return -inf if stamp is None or frame.time_base is None else float(stamp * frame.time_base)


def _declared_duration(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg shrinks a cut AVI's duration to fit the file, but keeps the header's tick count.
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    limits = {"max_pixels": str(MAX_PIXELS)}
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
            if streams[0].width * streams[0].height > MAX_PIXELS:
                raise InputError(f"{path}: frames are larger than the limit of 8192 x 4320")
            yield container, streams[0]
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: not a video, or cut short ({error.strerror})") from None

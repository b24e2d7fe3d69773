"""Open a video file within the limits, at the track that a player would show."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video import VideoStream

from alsonet.common.errors import InputError, reading
from alsonet.video.pictures import MAX_SIZE, check_file, check_size

BARE_STREAMS = ("h264", "hevc")  # as security cameras write them, with no clock
# Containers that hold their own pictures. Playlists, which open other files, are left out.
CONTAINERS = (
    *("mov", "matroska", "avi", "gif", "mpegts", "mpeg", "flv", "ogg", "asf"),
    *("mxf", "dv", "rm", "mpegvideo", "yuv4mpegpipe", *BARE_STREAMS),
)
COVERS = Disposition.attached_pic | Disposition.timed_thumbnails
PACKETS_TRIED = 2_000  # a track with one picture among the first so many is a still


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
            container_options={"format_whitelist": ",".join(CONTAINERS)},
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

"""Cut a span out of a video, as an MP4 that editors take: a usual, even frame rate, and AAC."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from alsonet.common.errors import InputError
from alsonet.video.files import Footage, open_video
from alsonet.video.hdr import HLG, PQ
from alsonet.video.reading import Span
from alsonet.video.seeking import decoder_threads, find_frames

RATES = (*map(Fraction, (24, 25, 30, 50, 60)), *(Fraction(n * 1000, 1001) for n in (24, 30, 60)))
SAMPLE_RATE = 48_000
ROUNDING = 0.06  # seconds
MIN_HDR_SIDE = 64  # x265 corrupts memory on tiny frames
EDITABLE = ("h264", "hevc", "prores")
ENCODING = {
    "crf": "18",
    "preset": "veryfast",
    "x264-params": "cpu-independent=1",  # else it reads stale memory, and no two cuts are equal
    "x265-params": "log-level=none",
}
COLOUR_TAGS = ("colorspace", "color_primaries", "color_trc", "color_range")


def is_fit_for_editors(footage: Footage, span: Span) -> bool:
    """Whether the span is the whole of a file that needs no encoding."""
    is_whole = span[0] < ROUNDING and span[1] > footage.timeline.length - ROUNDING
    if not is_whole or footage.pictures or footage.path.suffix.lower() not in (".mp4", ".mov"):
        return False
    with open_video(footage.path) as (_, stream):
        return stream.codec_context.name in EDITABLE


def cut(footage: Footage, span: Span, target: Path, taken: datetime | None = None) -> None:
    """`span` is on a player's clock. It is encoded in H.264, or if it is HDR, in HEVC."""
    (start, end), timeline = footage.place(span), footage.timeline
    rate = min(RATES, key=lambda each: abs(each - timeline.frames / (timeline.duration or 1)))
    # A time near a frame's middle cannot fall on the last frame of the shot before.
    times = start + (np.arange(max(1, round((end - start) * rate))) + 0.4) / float(rate)
    frames, sound = _frames(footage, times), _sound(footage, start, len(times) / float(rate))
    first, matrix = next(frames)
    is_hdr = first.color_trc in (PQ, HLG)
    if is_hdr and min(first.width, first.height) < MIN_HDR_SIDE:
        raise InputError(f"{footage.path}: HDR video under {MIN_HDR_SIDE} pixels cannot be cut")
    with target.open("wb") as file, av.open(file, "w", "mp4") as container:
        with suppress(OverflowError, OSError, ValueError):
            container.metadata.update(
                {"creation_time": taken.astimezone(UTC).isoformat()} if taken else {}
            )
        video: Any = container.add_stream("libx265" if is_hdr else "libx264", rate, ENCODING)
        video.width, video.height, video.pix_fmt = first.width, first.height, first.format.name
        video.codec_context.codec_tag = "hvc1" if is_hdr else "avc1"  # Apple's programs need it
        for tag in COLOUR_TAGS:
            setattr(video.codec_context, tag, getattr(first, tag))
        if matrix:
            video.set_display_matrix(matrix)
        if sound is not None:
            audio: Any = container.add_stream("aac", SAMPLE_RATE, layout="stereo", bit_rate=192_000)
            samples = av.AudioFrame.from_ndarray(sound, "fltp", "stereo")
            samples.sample_rate, samples.pts = SAMPLE_RATE, 0
            container.mux([*audio.encode(samples), *audio.encode()])
        for number, (frame, _) in enumerate(chain([(first, matrix)], frames)):
            frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, 0
            container.mux(video.encode(frame))
        container.mux(video.encode())


def _frames(footage: Footage, times: np.ndarray) -> Iterator[tuple[VideoFrame, list[int]]]:
    """One for each time, with square pixels and even sides; and how a player turns it."""
    converter, size, matrix = VideoReformatter(), None, []
    for frame, wishes in find_frames(footage, times, threads=decoder_threads()):
        if size is None:
            sides = round(frame.width * footage.pixel_aspect), frame.height
            size = [side + side % 2 for side in sides]
            if turn := frame.side_data.get("DISPLAYMATRIX"):
                matrix = np.frombuffer(bytes(turn), np.int32).tolist()
        is_rgb = frame.format.is_rgb or frame.format.has_palette
        converted = converter.reformat(
            frame,
            size[0],
            size[1],
            format="yuv420p10le" if frame.color_trc in (PQ, HLG) else "yuv420p",
            dst_colorspace=Colorspace.ITU709 if is_rgb else None,
            dst_color_range=ColorRange.MPEG,
        )
        yield from [(converted, matrix)] * len(wishes)


def _sound(footage: Footage, start: float, seconds: float) -> np.ndarray | None:
    """[2, samples], if the video has any."""
    if footage.pictures:
        return None
    with open_video(footage.path) as (container, _):
        if not (tracks := [each for each in container.streams.audio if each.codec_context]):
            return None
        if footage.seekable and start > footage.timeline.start + 2:
            container.seek(round((start - 2) * av.time_base))
        sound, place = np.zeros((2, round(seconds * SAMPLE_RATE)), np.float32), None
        resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
        for packet in container.demux(tracks[0]):
            with suppress(av.FFmpegError, ValueError):  # a damaged packet is silent
                for frame in chain.from_iterable(map(resampler.resample, packet.decode())):
                    stamped = round(((frame.time or 0) - start) * SAMPLE_RATE)
                    if place is None or (frame.time and stamped - place > ROUNDING * SAMPLE_RATE):
                        place = stamped  # only after a gap, since rounded stamps would click
                    samples = frame.to_ndarray()[:, max(0, -place) : max(0, len(sound[0]) - place)]
                    sound[:, max(0, place) :][:, : samples.shape[1]] = samples
                    if (place := place + frame.samples) >= len(sound[0]):
                        return sound
        return sound

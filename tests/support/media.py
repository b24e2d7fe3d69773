"""Write small videos for the tests."""

from fractions import Fraction

import av
import numpy as np

from alsonet.features.backbones.embedding import embed_videos
from alsonet.video.files import read_footage
from alsonet.video.reading import read_clips

CODECS = {
    ".mp4": "libx264",
    ".mkv": "libx264",
    ".ts": "libx264",
    ".avi": "mpeg4",
    ".webm": "libvpx",
}


def grey_frames(levels, height=32, width=48):
    return [np.full((height, width, 3), level, np.uint8) for level in levels]


def noisy_frames(count):
    return np.random.default_rng(0).integers(0, 256, (count, 32, 48, 3), np.uint8)


def inputs_of(backbone, video):
    (inputs,) = read_clips({"only": backbone}, read_footage(video))
    return inputs["only"]


def features_of(backbone, videos):
    return [rows["only"] for rows in embed_videos({"only": backbone}, list(videos))]


def write_video(
    path,
    frames,
    ticks=None,
    rotation=0,
    options=None,
    codec=None,
    encoder=None,
    rate=10,
    mirror=None,
    **stream_settings,
):
    """`rate` ticks a second; by default one frame a tick."""
    encoder = {"x264-params": "cpu-independent=1"} | (encoder or {})  # the same bytes in each run
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec or CODECS[path.suffix], rate, encoder)
        stream.height, stream.width = frames[0].shape[:2]
        for name, value in stream_settings.items():
            setattr(stream.codec_context, name, value)
        if rotation or mirror:
            stream.set_display_rotation(rotation, **mirror or {})
        for tick, pixels in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            if "colorspace" in stream_settings:
                frame = frame.reformat(
                    format=stream.pix_fmt,
                    dst_colorspace=stream.codec_context.colorspace,
                    dst_color_range=stream.codec_context.color_range,
                )
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def textured_frames(count, seed=0):
    """Coloured blocks, which are neither noise nor blank, and differ in each frame."""
    blocks = np.random.default_rng(seed).integers(0, 256, (count, 2, 3, 3), np.uint8)
    return blocks.repeat(16, axis=1).repeat(16, axis=2)


def bars(level=191):
    """A test card of 160 x 90 pixels, as the EBU defines it."""
    colours = ["111", "110", "011", "010", "101", "100", "001", "000"]
    line = level * np.array([list(map(int, colour)) for colour in colours], np.uint8)
    return np.tile(line.repeat(20, axis=0), (90, 1, 1))

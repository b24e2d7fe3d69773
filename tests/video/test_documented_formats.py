"""Each kind of file that the manual names is found in a folder, and gives its pictures."""

import numpy as np
import pillow_heif
import pytest
from media import grey_frames, write_video
from PIL import Image

from alsonet.data.folders import Listing
from alsonet.video.frames import even_frames

LEVELS = [36, 109, 219]  # a GIF's palette has greys near these


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *((suffix, "libx264") for suffix in (".mp4", ".mov", ".mkv", ".m2ts", ".h264")),
        *((suffix, "mpeg2video") for suffix in (".mpg", ".vob", ".mxf", ".m2v")),
        (".webm", "libvpx"),
        (".ogv", "libvpx"),
        (".avi", "mpeg4"),
        (".flv", "flv"),
        (".wmv", "wmv2"),
        (".gif", "gif"),
        (".hevc", "libx265"),
        (".rm", "rv20"),
        (".y4m", "wrapped_avframe"),
        (".dv", "dvvideo"),
    ],
)
def test_a_video(tmp_path, suffix, codec):
    size = {".dv": (576, 720), ".hevc": (128, 128)}.get(suffix, ())  # x265 crashes on tiny frames
    frames = grey_frames(np.repeat(LEVELS, 10), *size)
    pixels = "rgb8" if codec == "gif" else "yuv420p"
    write_video(tmp_path / f"a{suffix}", frames, codec=codec, rate=25, pix_fmt=pixels)
    (video,) = Listing(tmp_path).clips()
    assert [np.mean(frame) for frame in even_frames(video, 3)] == pytest.approx(LEVELS, abs=15)


@pytest.mark.parametrize(
    "suffix", [".jpg", ".JPEG", ".png", ".webp", ".bmp", ".tif", ".tiff", ".HEIC", ".avif"]
)
def test_a_picture(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    Image.new("RGB", (48, 32), (200, 100, 50)).save(tmp_path / f"a{suffix}")
    (frame,) = even_frames(*Listing(tmp_path).clips(), 1)
    assert np.mean(frame, (0, 1)) == pytest.approx([200, 100, 50], abs=4)

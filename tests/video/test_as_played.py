"""What a player would show of files from cameras, phones and editors."""

from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import grey_frames, write_video
from PIL import Image

from alsonet.common.errors import InputError
from alsonet.features.identity import video_content
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.pictures import is_still

pillow_heif.register_heif_opener()


def levels(path, count):
    return [np.mean(frame) for frame in even_frames(path, count)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(
    "other",  # its frames, its height, and whether it and the film are marked as the default
    [(1, 64, False, True), (1, 64, True, False), (9, 64, False, True), (9, 16, True, True)],
)
def test_the_film_is_chosen_over_a_still_an_alternative_or_a_preview(tmp_path, suffix, other):
    count, height, *defaults = other
    with av.open(path := tmp_path / f"a{suffix}", "w") as container:
        tracks = [(grey_frames([30] * count, height), 0), (grey_frames([200] * 9), 1)]
        streams = [container.add_stream("libx264", 10) for _ in tracks]
        for frames, n in tracks:
            streams[n].height, streams[n].width = frames[0].shape[:2]
            streams[n].disposition = av.stream.Disposition(int(defaults[n]))
        for frames, n in tracks:
            for tick, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels)
                frame.pts, frame.time_base = tick, Fraction(1, 10)
                container.mux(streams[n].encode(frame))
            container.mux(streams[n].encode())
    assert levels(path, 2) == pytest.approx([200, 200], abs=3)


@given(
    st.lists(st.sampled_from([1, 1, 2, 40]), min_size=3, max_size=20),
    st.sampled_from([".mp4", ".mkv", ".ts"]),
)
def test_a_variable_rate_with_b_frames_ends_with_its_last_frame(tmp_path_factory, gaps, suffix):
    ticks = np.cumsum([0, *gaps]).tolist()
    path = tmp_path_factory.mktemp("v") / f"a{suffix}"
    footage = read_footage(write_video(path, grey_frames(range(100, 100 + len(ticks))), ticks))
    assert footage.timeline.duration == pytest.approx((ticks[-1] + 1) / 10, abs=0.002)


@pytest.mark.parametrize("name", ["a.HEIC", "upload"])
def test_a_tiled_heic_is_read_whole_and_upright(tmp_path, name):
    tiles = np.array([[20, 80, 140], [170, 200, 230]], np.uint8)
    picture = Image.fromarray(tiles.repeat(64, 0).repeat(64, 1)).convert("RGB")
    (exif := Image.Exif())[0x0112] = 6  # a quarter turn to the right
    picture.save(tmp_path / name, "HEIF", tile_size=64, quality=95, exif=exif.tobytes())
    (shown,) = even_frames(tmp_path / name, 1)
    assert np.asarray(shown)[32::64, 32::64, 0] == pytest.approx(np.rot90(tiles, -1), abs=4)


def test_an_hdr_photo_is_tone_mapped(tmp_path):
    """PQ has ordinary white at 58% of its range."""
    pq = {"transfer_characteristics": 16, "color_primaries": 9, "save_nclx_profile": True}
    Image.new("RGB", (64, 64), (148,) * 3).save(tmp_path / "a.hif", **pq)
    assert levels(tmp_path / "a.hif", 1)[0] > 235


@pytest.mark.parametrize("suffix", [".webp", ".png", ".avif"])
def test_an_animation_shows_each_frame_for_its_time(tmp_path, suffix):
    first, *others = map(Image.fromarray, grey_frames([40, 120, 220]))
    first.save(
        path := tmp_path / f"a{suffix}",
        save_all=True,
        append_images=others,
        duration=[100, 600, 300],
    )
    assert levels(path, 10) == pytest.approx([40] + [120] * 6 + [220] * 3, abs=4)
    first.save(other := tmp_path / f"b{suffix}", save_all=True, append_images=others[::-1])
    assert not is_still(path) and video_content(path) != video_content(other)


@pytest.mark.parametrize("kind", ["MPO", "TIFF"])
def test_further_pages_are_no_animation(tmp_path, kind):
    first, second = map(Image.fromarray, grey_frames([40, 220]))
    first.save(path := tmp_path / "a.jpg", kind, save_all=True, append_images=[second])
    assert levels(path, 2) == pytest.approx([40, 40], abs=2)


def test_a_phones_largest_photo_is_read_and_the_limit_lies_above_it(tmp_path):
    Image.new("L", (12_000, 9_000), 90).save(tmp_path / "a.jpg")
    assert levels(tmp_path / "a.jpg", 1) == pytest.approx([90], abs=1)
    Image.new("1", (13_000, 13_000)).save(tmp_path / "b.png")
    with pytest.raises(InputError, match="limit of 160 megapixels"):
        read_footage(tmp_path / "b.png")

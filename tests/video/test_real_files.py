"""Videos as cameras, recorders and bad disks leave them."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import grey_frames, write_video

from alsonet.build.inspection import _unreadable
from alsonet.common.errors import InputError
from alsonet.features.backbones.embedding import embed_videos
from alsonet.features.backbones.flow import FlowBackbone
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.scenes import find_cuts

STEP = 6  # of grey, from one frame to the next
REORDERED = {"x264-params": "bframes=3:b-adapt=0:keyint=12:scenecut=0", "qp": "4"}


def numbers_shown(path, count):
    return [round(np.mean(frame) / STEP) for frame in even_frames(path, count)]


def counting(start, stop):
    return grey_frames(range(STEP * start, STEP * stop, STEP))


def damage(path, numbers):
    with av.open(path) as container:
        places = [(p.pos, p.size) for p in container.demux(video=0) if p.size]
    data = bytearray(path.read_bytes())
    for start, size in (places[number] for number in numbers):
        data[start : start + size] = b"\xff" * size
    path.write_bytes(data)
    return path


@given(
    st.sampled_from([".mp4", ".mkv", ".avi", ".ts", ".mov", ".flv"]),
    st.sampled_from([2, 3, 10, 25, 30]),
    st.sampled_from([0, 37]),
    st.booleans(),
    st.integers(1, 4),
)
def test_container_rate_start_and_reordering_change_no_frame(
    tmp_path_factory, suffix, rate, start, reordered, count
):
    ticks = range(start, start + 9 * count) if suffix != ".avi" else None  # AVI has no start time
    encoder = REORDERED if reordered else {"bf": "0", "qp": "4"}
    path = tmp_path_factory.mktemp("v") / f"a{suffix}"
    write_video(path, counting(0, 9 * count), ticks, codec="libx264", encoder=encoder, rate=rate)
    assert numbers_shown(path, count) == list(range(4, 9 * count, 9))


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("mirror", [{}, {"hflip": True}, {"vflip": True}])
def test_turned_and_mirrored_frames_come_out_as_ffmpeg_shows_them(tmp_path, rotation, mirror):
    stored = np.zeros((32, 48, 3), np.uint8)
    stored[:16, :16] = 255
    expected = np.rot90(stored, rotation // 90)  # it is turned first, and then flipped
    expected = expected[:: -1 if "vflip" in mirror else 1, :: -1 if "hflip" in mirror else 1]
    path = write_video(tmp_path / "a.mp4", [stored] * 2, rotation=rotation, mirror=mirror)
    (frame,) = even_frames(path, 1)
    assert np.abs(np.asarray(frame, float) - expected).mean() < 5


@pytest.mark.parametrize(("aspect", "rotation", "size"), [(2, 0, (96, 32)), (0.5, 90, (32, 24))])
def test_pixels_that_are_not_square_are_stretched(tmp_path, aspect, rotation, size):
    settings = {"rotation": rotation, "sample_aspect_ratio": Fraction(aspect)}
    (frame,) = even_frames(write_video(tmp_path / "a.mp4", counting(0, 2), **settings), 1)
    assert frame.size == size


@given(st.lists(st.sampled_from([0, 5, 900, 50_000]), min_size=2, max_size=4), st.booleans())
def test_joined_recordings_lose_nothing_whatever_their_clocks(tmp_path_factory, starts, is_ts):
    folder, data = tmp_path_factory.mktemp("v"), b""
    name, codec = ("a.ts", "libx264") if is_ts else ("a.vob", "mpeg2video")
    for number, start in enumerate(starts):
        frames = counting(9 * number, 9 * number + 9)
        encoder = REORDERED if is_ts else {"qmax": "2"}
        data += write_video(
            folder / name, frames, range(start, start + 9), codec=codec, encoder=encoder, rate=25
        ).read_bytes()
    (folder / name).write_bytes(data)
    assert read_footage(folder / name).timeline.duration == pytest.approx(0.36 * len(starts))
    assert numbers_shown(folder / name, len(starts)) == list(range(4, 9 * len(starts), 9))


@given(st.sets(st.integers(1, 26), min_size=1))
def test_damage_costs_only_its_frames_and_inspect_agrees(tmp_path_factory, lost):
    path = tmp_path_factory.mktemp("v") / "a.mp4"
    damage(write_video(path, counting(0, 27), encoder={"g": "1", "qp": "4"}), lost)
    (features,) = embed_videos({"motion": FlowBackbone(8)}, [path])
    assert (
        isinstance(features, InputError) == bool(_unreadable({"a": path}, {})) == (len(lost) > 13)
    )
    if len(lost) <= 13:
        expected = [max(set(range(number + 1)) - lost) for number in (4, 13, 22)]
        assert numbers_shown(path, 3) == expected


def test_damage_gets_one_warning_or_one_error(tmp_path, capsys):
    path = damage(write_video(tmp_path / "a.mp4", counting(0, 9), encoder={"g": "1"}), [4, 5])
    numbers_shown(path, 9)
    assert capsys.readouterr().err == (
        f"warning: {path}: 2 of its 9 frames cannot be decoded; using the others\n"
    )
    with pytest.raises(InputError, match="7 of its 9 frames cannot be decoded"):
        numbers_shown(damage(path, range(2, 9)), 9)


@pytest.mark.parametrize("matrix", [1, 2, *range(4, 15)])
def test_a_colour_matrix_is_converted_or_named(tmp_path, matrix):
    tag = {"colorspace": str(matrix)}
    path = write_video(tmp_path / "a.mp4", counting(9, 10), encoder=tag)
    if matrix in (8, *range(10, 15)):
        with pytest.raises(InputError, match="its colour matrix"):
            numbers_shown(path, 1)
    else:
        assert numbers_shown(path, 1) == [9]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "mpeg4"),
        ("a.ts", "mpeg2video"),
        ("a.ts", "libx264"),
        ("a.flv", "libx264"),
        ("a.mkv", "libvpx"),
    ],
)
def test_a_frame_past_the_limit_is_named_in_any_container(tmp_path, monkeypatch, name, codec):
    path = write_video(tmp_path / name, grey_frames(range(20), 128, 128), codec=codec)
    for module in ("files", "pictures"):
        monkeypatch.setattr(f"alsonet.video.{module}.MAX_SIZE", (100, 100))
    with pytest.raises(InputError, match="limit of 100 x 100"):
        numbers_shown(path, 1)


@pytest.mark.parametrize("rate", [1, 2, 3, 5, 10])
def test_few_frames_a_second_give_the_true_cut_alone(tmp_path, rate):
    texture = np.random.default_rng(0).integers(0, 110, (8, 80, 3), np.uint8)
    texture = texture.repeat(8, 0).repeat(8, 1)
    pan = [texture[:, 2 * n : 2 * n + 64] + np.uint8(140 * (n >= 30)) for n in range(60)]
    path = write_video(tmp_path / "a.mkv", pan, rate=rate)
    assert find_cuts(read_footage(path)) == pytest.approx([30 / rate], abs=0.02)

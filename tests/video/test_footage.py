"""The same footage gives the same frames and caption, however it was saved."""

from types import SimpleNamespace

import av
import numpy as np
import pytest
from media import grey_frames, write_video
from PIL import Image
from toy import CAPTIONS, scene

from alsonet import Captioner, InputError
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.reading import Wanted, read_clips

RED = scene("red")
LOSSLESS = {"codec": "ffv1", "pix_fmt": "bgr0"}
SAVED = {
    "a.mkv": {},
    "a.mov": {"codec": "libx264"},
    "a.avi": {},
    "a.ts": {},
    "a.flv": {"codec": "libx264"},
    "live.webm": {"options": {"live": "1"}},  # no duration, and no frame count
    "turned.mp4": {"frames": np.rot90(RED, -1, (1, 2)), "rotation": 90},
    "upside-down.mkv": {"frames": np.rot90(RED, 2, (1, 2)), "rotation": 180},
    "variable.mp4": {"frames": RED[[0, 2, 3, 4, 6, 8, 9]], "ticks": [0, 2, 3, 4, 6, 8, 9]},
    "late.mkv": {"ticks": range(700, 710)},
    "late.ts": {"ticks": range(700, 710)},
    "late.mp4": {"ticks": range(700, 710)},
    "ten-bit.mp4": {"pix_fmt": "yuv420p10le"},
    "444.mp4": {"pix_fmt": "yuv444p"},
    "jpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "bt709.mp4": {"colorspace": 1, "color_range": 1},
    "full-range.mkv": {"colorspace": 1, "color_range": 2, "codec": "ffv1"},
    "alpha.mkv": {"codec": "ffv1", "pix_fmt": "bgra"},
}


@pytest.fixture(scope="module")
def captioner(toy):
    return Captioner(toy.model)


@pytest.mark.parametrize("name", SAVED)
def test_the_way_of_saving_changes_nothing(captioner, tmp_path, name):
    path = write_video(tmp_path / name, **{"frames": RED} | SAVED[name])
    difference = np.abs(np.array(list(even_frames(path, 5)), float) - RED[1::2])
    assert difference.mean() < 5
    assert np.median(difference[..., 0]) <= 3  # a wrong colour matrix or range moves red by 10
    assert captioner.caption(path).caption == CAPTIONS["red"]


def test_a_gif_two_frames_and_odd_sizes_are_captioned(captioner, tmp_path):
    first, *rest = map(Image.fromarray, RED)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=100)
    odd = write_video(tmp_path / "odd.mkv", scene("red", height=33, width=47), **LOSSLESS)
    for path in (tmp_path / "a.gif", odd):
        assert captioner.caption(path).caption == CAPTIONS["red"]
    for count in (1, 2):
        assert captioner.caption(write_video(tmp_path / "short.mp4", RED[:count])).words


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".ts"])
def test_large_frames_are_refused_before_they_are_decoded(tmp_path, monkeypatch, suffix):
    path = write_video(tmp_path / f"a{suffix}", grey_frames([0, 99], 128, 128))
    monkeypatch.setattr("alsonet.video.files.MAX_SIZE", (100, 100))
    monkeypatch.setattr("alsonet.video.pictures.MAX_SIZE", (100, 100))
    monkeypatch.setattr("alsonet.video.frames.find_frames", None)
    with pytest.raises(InputError, match="limit of 100 x 100"):
        list(even_frames(path, 1))


def test_frames_that_grow_in_mid_stream_are_not_decoded(tmp_path, monkeypatch):
    small = write_video(tmp_path / "a.ts", grey_frames([9] * 90))
    large = write_video(tmp_path / "b.ts", grey_frames([9] * 90, 128, 128), range(90, 180))
    small.write_bytes(small.read_bytes() + large.read_bytes())
    monkeypatch.setattr("alsonet.video.files.MAX_SIZE", (100, 100))
    monkeypatch.setattr("alsonet.video.pictures.MAX_SIZE", (100, 100))
    monkeypatch.setattr("alsonet.video.seeking.check_frame", lambda *_: None)
    with pytest.raises(InputError, match="limit of 100 x 100"):
        list(even_frames(small, 8))


def test_a_sliver_and_a_sound_track_are_refused(tmp_path):
    with pytest.raises(InputError, match="thinner than the limit"):
        list(even_frames(write_video(tmp_path / "a.mp4", grey_frames([0], 2, 512)), 1))
    with av.open(tmp_path / "sound.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    with pytest.raises(InputError, match="holds no video stream"):
        list(even_frames(tmp_path / "sound.mp4", 1))


def test_a_span_never_shows_its_neighbours_frames(tmp_path):
    def wanting(wanted):
        return SimpleNamespace(
            wanted=wanted, prepare=lambda picture: np.round(np.mean(picture) / 8)
        )

    backbones = {
        "timed": wanting(lambda _: Wanted(np.array([0, 0.75, 1, 9]))),
        "numbered": wanting(lambda _: Wanted(np.array([0, 1, 9, 10]), numbered=True)),
        "even": wanting(lambda timeline: Wanted(np.array(timeline.middles(2)))),
    }
    path = write_video(tmp_path / "a.mkv", grey_frames(range(0, 240, 8)), **LOSSLESS)
    first, second, third = read_clips(backbones, read_footage(path), [(0.5, 1), (1, 2), (2, 3)])
    assert first["timed"].tolist() == [5, 7, 9, 9]
    assert second["numbered"].tolist() == [10, 11, 19, 19]
    assert third["even"].tolist() == [22, 27]


@pytest.mark.parametrize(
    ("transfer", "signals"), [(16, [0, 0.38, 0.58, 1]), (18, [0, 0.38, 0.75, 1])], ids=["pq", "hlg"]
)
def test_hdr_is_shown_as_an_ordinary_picture(tmp_path, transfer, signals):
    """BT.2408 gives the signals of black, a grey card of 26 nits, white and the brightest light."""
    frames = [np.full((32, 48, 3), round(255 * signal), np.uint8) for signal in signals]
    path = write_video(
        tmp_path / "a.mkv", frames, codec="ffv1", pix_fmt="yuv444p10le", color_trc=transfer
    )
    found = [frame.getpixel((9, 9))[1] for frame in even_frames(path, 4)]
    assert found == pytest.approx([0, 255 * (26 / 203) ** (1 / 2.4), 250, 255], abs=3)

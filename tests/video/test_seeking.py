"""Seeking and skipping give the very frames that playing the whole video gives."""

from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import write_video

from alsonet.video import seeking
from alsonet.video.files import read_footage
from alsonet.video.seeking import find_frames

COUNT = 120
TEXTURE = np.random.default_rng(0).integers(0, 256, (16, 64, 3), np.uint8).repeat(4, 0).repeat(4, 1)
PAN = [TEXTURE[:, left : left + 64] for left in range(COUNT)]


def x264(settings=""):
    return f"keyint=15:scenecut=0:bframes=3:b-adapt=0{settings}"


SAVED = {
    "a.mp4": ("libx264", {"x264-params": x264()}),
    "a.mkv": ("libx264", {"x264-params": x264()}),
    "a.ts": ("libx264", {"x264-params": x264()}),
    "a.flv": ("libx264", {"x264-params": x264()}),
    "open-gop.mp4": ("libx264", {"x264-params": x264(":open-gop=1")}),
    "refresh.mp4": ("libx264", {"x264-params": x264(":intra-refresh=1")}),
    "interlaced.ts": ("libx264", {"x264-params": x264(":interlaced=1")}),
    "hevc.mp4": ("libx265", {"x265-params": "keyint=15:log-level=none"}),
    "a.webm": ("libvpx-vp9", {"g": "15", "cpu-used": "8"}),
    "a.avi": ("mpeg4", {"g": "15"}),
    "mpeg4.mov": ("mpeg4", {"g": "15", "bf": "2"}),
    "mpeg2.ts": ("mpeg2video", {"g": "15", "bf": "2"}),
}


def save(path, codec, options, ticks=None):
    write_video(path, PAN, ticks, codec=codec, encoder=options)
    with av.open(path) as container:
        return read_footage(path), [frame.to_ndarray() for frame in container.decode(video=0)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeking")
    return {name: save(folder / name, *how) for name, how in SAVED.items()}


def check(footage, played, numbers, numbered=False, threads=1):
    numbers = np.array(numbers)
    numbered = np.resize(numbered, len(numbers))
    places = np.where(numbered, numbers, footage.timeline.start + (numbers + 0.5) / 10)
    answered = []
    for frame, wishes in find_frames(footage, places, numbered, threads):
        answered += wishes
        for number in numbers[wishes]:
            np.testing.assert_array_equal(frame.to_ndarray(), played[min(number, COUNT - 1)])
    assert sorted(answered) == list(range(len(numbers)))


@pytest.mark.parametrize("name", SAVED)
@given(
    st.lists(st.integers(0, COUNT + 5), min_size=1, max_size=9),
    st.lists(st.booleans(), min_size=1),
    st.sampled_from([1, 3]),
)
def test_any_frames_are_those_of_a_whole_pass(saved, name, numbers, numbered, threads):
    check(*saved[name], numbers, numbered, threads)


@pytest.mark.parametrize("name", sorted(SAVED.keys() - {"refresh.mp4"}))
def test_far_frames_cost_only_their_own_groups(saved, name, monkeypatch):
    decode, frames = seeking._Seeker._decode, []

    def counted(self, packets):
        return (frames.append(frame) or frame for frame in decode(self, packets))

    monkeypatch.setattr(seeking._Seeker, "_decode", counted)
    monkeypatch.setattr(seeking, "_by_playing", None)
    check(*saved[name], [41, 101])
    assert len(frames) <= (20 if name in ("a.mp4", "a.mkv") else 32)


def test_a_wrong_index_costs_time_and_never_a_wrong_frame(saved):
    footage, played = saved["mpeg4.mov"]
    every_frame = np.column_stack([footage.stamps, footage.stamps, np.arange(COUNT)])
    check(replace(footage, keys=every_frame), played, [3, 41, 101])
    too_late = footage.keys + np.array([40 * np.diff(footage.stamps)[0], 0, 0])
    check(replace(footage, keys=too_late), played, [3, 71, 101])


def test_a_video_whose_stamps_are_guesses_is_played(tmp_path):
    footage, played = save(tmp_path / "a.avi", "libx264", {"x264-params": x264()})
    assert not footage.seekable
    check(footage, played, [0, 1, 2, 50, 200], numbered=True)


def test_an_edit_list_hides_the_frames_that_it_cuts_off(tmp_path):
    footage, played = save(tmp_path / "a.mp4", *SAVED["a.mp4"], ticks=range(-7, COUNT - 7))
    assert len(played) == footage.timeline.frames == COUNT - 7
    check(footage, played, [0, 5, 60])

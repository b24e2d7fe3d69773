"""`Captioner` in a service: videos from memory, runners-up, warming up, and threads."""

import io
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from toy import CAPTIONS, scene

from alsonet import Captioner, InputError
from alsonet.captioning import inputs


@pytest.fixture(scope="module")
def captioner(toy):
    return Captioner(toy.plus)


@pytest.fixture
def loads(monkeypatch):
    streams, load = [], inputs.load_backbone

    def slowly(stream, *others):
        streams.append(stream)
        time.sleep(0.05)
        return load(stream, *others)

    monkeypatch.setattr(inputs, "load_backbone", slowly)
    return streams


def test_bytes_and_open_files_give_what_the_path_gives(captioner, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = toy.videos["green"]
    data, expected = path.read_bytes(), captioner.caption(path)
    with path.open("rb") as file:
        for video in data, bytearray(data), io.BytesIO(data), file, file:
            assert captioner.caption(video) == expected
        assert not file.closed
    assert [r.caption for r in captioner.caption([data, toy.videos["red"]])] == [
        CAPTIONS["green"],
        CAPTIONS["red"],
    ]
    assert captioner.describe(data) == captioner.describe(path)
    assert list(tmp_path.iterdir()) == []


def test_an_array_gives_what_a_folder_of_its_frames_gives(captioner, tmp_path):
    frames = scene("blue", 25)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")
    assert captioner.caption(frames) == captioner.caption(tmp_path)
    assert captioner.caption(frames[0]) == captioner.caption(tmp_path / "0.png")


@pytest.mark.parametrize(
    ("video", "cause"),
    [
        (b"", "the file is empty"),
        (b"no video at all", "not a video"),
        (io.StringIO("text"), "the file must be open, with the mode 'rb'"),
        (np.zeros((0, 8, 8, 3), np.uint8), "frames must be uint8"),
        (np.zeros((4, 3, 8, 8), np.uint8), "frames must be uint8"),
        (np.zeros((4, 8, 8, 3)), "frames must be uint8"),
        (None, "a path, bytes or an open file is needed, not NoneType"),
    ],
)
def test_what_is_no_video_is_refused_by_its_number(captioner, video, cause):
    with pytest.raises(InputError, match=f"^video 1: {cause}"):
        captioner.caption(video)


def test_the_runners_up_are_other_whole_captions(captioner, toy):
    result = captioner.caption(toy.videos["red"])
    assert {CAPTIONS["green"], CAPTIONS["blue"]} & set(result.runners_up)
    assert len({result.caption, *result.runners_up}) == 1 + len(result.runners_up)


def test_after_warming_up_nothing_more_is_loaded(toy, loads):
    captioner = Captioner(toy.plus)
    captioner.warm_up()
    assert loads == ["appearance", "motion"]
    captioner.caption(toy.videos["red"])
    assert len(loads) == 2


def test_many_threads_load_each_backbone_once_and_get_their_own_captions(toy, loads):
    captioner = Captioner(toy.plus)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(captioner.caption, [*toy.videos.values()] * 4))
    assert [result.caption for result in results] == [*CAPTIONS.values()] * 4
    assert loads == ["appearance", "motion"]

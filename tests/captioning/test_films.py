"""A large video is decoded once, for its scenes and its features together."""

from itertools import pairwise

import av
import numpy as np
import pytest
from media import write_video
from toy import scene

from alsonet.captioning import films
from alsonet.video import seeking
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames
from alsonet.video.reading import Wanted


class Pixels:
    """Each of three frames' mean colour, and then that of its top and of its left."""

    arithmetic = None

    def wanted(self, timeline):
        return Wanted(np.array(timeline.middles(3)))

    def prepare(self, picture):
        pixels = np.asarray(picture, float)
        parts = pixels, pixels[: len(pixels) // 4], pixels[:, : picture.width // 4]
        return np.concatenate([part.mean((0, 1)) for part in parts])

    def embed(self, inputs):
        return inputs


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("alsonet.video.files.LARGE_FRAME", 1)
    monkeypatch.setattr(films, "SHORT_SIDE", 16)


def embedded(path, longest=10):
    return list(films.embed_film({"x": Pixels()}, read_footage(path), longest, False))


@pytest.mark.parametrize("seed", range(4))
def test_every_cut_is_found_and_each_span_gets_its_own_frames(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([10, 10, 750, *rng.integers(10, 300, 7)])
    lengths[0], colours = max(lengths[0], 20), ["red", "blue"] * 5
    film = np.concatenate([scene(name, n) for name, n in zip(colours, lengths, strict=True)])
    path, opened, really = write_video(tmp_path / "a.mp4", film), [], seeking.open_video
    monkeypatch.setattr(seeking, "open_video", lambda file: opened.append(file) or really(file))
    spans, clips = zip(*embedded(path), strict=True)
    assert len(opened) == 1
    assert (spans[0][0], spans[-1][1]) == (0, pytest.approx(len(film) / 10))
    assert all(before[1] == after[0] for before, after in pairwise(spans))
    assert all(1 - 1e-6 < last - first < 10 + 1e-6 for first, last in spans)
    cuts = lengths.cumsum()[:-1] / 10
    assert {round(first, 3) for first, _ in spans} >= set(cuts.tolist())
    for (first, _), clip in zip(spans, clips, strict=True):
        channel = 2 * (np.searchsorted(cuts, first + 0.01) % 2)
        assert clip["x"][:, :3].argmax(1).tolist() == [channel] * 3


@pytest.mark.parametrize("kind", ["turned", "hdr"])
def test_its_frames_are_as_a_player_shows_them(tmp_path, kind):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64)
        if kind == "turned":
            stream.set_display_rotation(90)
        else:
            stream.codec_context.color_trc = 16
        for _ in range(20):
            frame = av.VideoFrame.from_ndarray(scene("red", 1, 64, 96)[0] // 2, format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    ((_, clip),), (shown,) = embedded(path), even_frames(path, 1)
    plain = Pixels().prepare(av.VideoFrame.from_ndarray(scene("red", 1, 64, 96)[0] // 2).to_image())
    assert np.abs(Pixels().prepare(shown) - plain).max() > 10
    assert clip["x"][1] == pytest.approx(Pixels().prepare(shown), abs=6)

import io
from itertools import pairwise
from urllib.parse import quote

import av
import numpy as np
import pytest
from browser import shown
from hypothesis import given
from hypothesis import strategies as st
from media import features_of, grey_frames, write_video
from toy import CAPTIONS, scene
from typer.testing import CliRunner

from alsonet import Captioner, Cue, InputError
from alsonet.captioning.results import SUBTITLE_WRITERS
from alsonet.cli import app
from alsonet.features.backbones.embedding import embed_spans
from alsonet.features.backbones.flow import FlowBackbone
from alsonet.video.files import Timeline, read_footage
from alsonet.video.reading import read_clips
from alsonet.video.scenes import find_cuts, split_into_spans

SCENES = [("red", 0, 2), ("blue", 2, 7), ("green", 7, 10)]
FILM = np.concatenate([scene(name, 10 * (end - start)) for name, start, end in SCENES])


def read_with_ffmpeg(data):
    with av.open(io.BytesIO(data)) as container:
        return [
            (packet.pts / 1000, (packet.pts + packet.duration) / 1000, bytes(packet).decode())
            for packet in container.demux()
            if packet.size
        ]


@pytest.mark.parametrize("name", ["film.srt", "film.vtt"])
@pytest.mark.parametrize("first_tick", [0, 600])
def test_scenes_become_cues_and_equal_neighbours_merge(toy, tmp_path, name, first_tick):
    video = write_video(tmp_path / "film.ts", FILM, range(first_tick, first_tick + 100))
    command = [
        "caption",
        "--model",
        toy.model,
        "--max-span",
        "1",
        "--output",
        tmp_path / name,
        video,
    ]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    cues = read_with_ffmpeg((tmp_path / name).read_bytes())
    assert cues == [(start, end, CAPTIONS[colour]) for colour, start, end in SCENES]


def test_the_cuts_come_from_the_pictures_and_not_from_the_longest_span(toy, tmp_path):
    cues = Captioner(toy.model).describe(write_video(tmp_path / "a.mp4", FILM), max_span=60)
    assert [(cue.start, cue.end) for cue in cues] == [(0, 2), (2, 7), (7, 10)]


def test_a_span_has_the_features_of_the_same_clip_alone(tmp_path):
    lossless = {"codec": "ffv1", "pix_fmt": "bgr0"}
    spans = [(start, end) for _, start, end in SCENES] + [(10, 10.3)]
    film = np.concatenate([FILM, scene("red", 3)])
    clips = [
        write_video(tmp_path / f"{start}.mkv", film[10 * start : round(10 * end)], **lossless)
        for start, end in spans
    ]
    footage = read_footage(write_video(tmp_path / "a.mkv", film, **lossless))
    found = [rows["motion"] for rows in embed_spans({"motion": FlowBackbone(8)}, footage, spans)]
    np.testing.assert_array_equal(found, features_of(FlowBackbone(8), clips))


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr("alsonet.video.files.LARGE_FRAME", 1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("keys", ["keyint=20:scenecut=0", "keyint=250:scenecut=0", "keyint=1"])
def test_a_large_video_loses_no_cut_even_between_two_key_frames_that_look_alike(
    tmp_path, as_if_large, seed, keys
):
    lengths = np.random.default_rng(seed).integers(21, 120, 6)
    film = np.concatenate(
        [scene(name, n) for name, n in zip(["red", "blue"] * 3, lengths, strict=True)]
    )
    footage = read_footage(write_video(tmp_path / "a.mp4", film, encoder={"x264-params": keys}))
    assert find_cuts(footage) == pytest.approx(lengths.cumsum()[:-1] / 10)


def test_a_large_videos_spans_take_the_key_frames_within_them(tmp_path, as_if_large):
    keys = {"x264-params": "keyint=20:scenecut=0:qp=0"}
    path = write_video(tmp_path / "a.mp4", grey_frames(range(0, 240, 2)), encoder=keys)
    spans = [(0, 1), (1, 7), (7, 8.1), (8.1, 12)]
    clips = read_clips({"motion": FlowBackbone(2)}, read_footage(path), spans)
    numbers = [clip["motion"].mean((2, 3)) * 255 / 2 for clip in clips]
    expected = [[1, 3, 6, 8], [20, 21, 60, 61], [72, 73, 77, 78], [90, 91, 109, 110]]
    assert np.reshape(numbers, (4, 4)) == pytest.approx(np.array(expected), abs=1.01)


@given(st.floats(0, 99), st.floats(0.01, 500), st.sets(st.integers(1, 500)), st.floats(1, 60))
def test_spans_cover_the_video_and_keep_to_the_longest(start, duration, cuts, longest):
    inside = [start + cut for cut in sorted(cuts) if cut < duration]
    spans = split_into_spans(Timeline(start, duration, 1), inside, longest)
    assert (spans[0][0], spans[-1][1]) == (start, start + duration)
    assert all(before[1] == after[0] for before, after in pairwise(spans))
    assert all(0 < last - first < longest + 1e-3 for first, last in spans)
    assert {first for first, _ in spans} >= set(inside[:-1])


@pytest.mark.parametrize(
    ("form", "text"),
    [("vtt", "&lt;b&gt; &amp; --&gt; {"), ("srt", "\uff1cb\uff1e & --\uff1e \uff5b")],
)
def test_markup_in_a_caption_stays_text(form, text):
    file = io.StringIO()
    SUBTITLE_WRITERS[form]([Cue(3599.9996, 3725.25, "<b> &\n\n--> {")], file, "model")
    assert read_with_ffmpeg(file.getvalue().encode()) == [(3600, 3725.25, text)]


def test_a_video_past_the_longest_duration_is_refused(toy, tmp_path):
    video = write_video(tmp_path / "a.mkv", scene("red", 2), [0, 10 * 3600 * 25])
    with pytest.raises(InputError, match="limit of 24 hours"):
        Captioner(toy.model).describe(video)


def test_our_webvtt_has_the_header_of_the_specification_and_plays_in_a_browser(tmp_path):
    SUBTITLE_WRITERS["vtt"]([Cue(0, 1.5, "a <b> & c"), Cue(2, 3, "d")], file := io.StringIO(), "m")
    assert file.getvalue().startswith("WEBVTT\n\n")
    script = """const track = document.querySelector("track"); track.track.mode = "hidden";
    track.onload = () => document.title = [...track.track.cues].map(
        cue => [cue.startTime, cue.endTime, encodeURI(cue.getCueAsHTML().textContent)]).join(" ")"""
    track = f'<track kind="descriptions" src="data:text/vtt,{quote(file.getvalue())}">'
    (page := tmp_path / "a.html").write_text(f"<video>{track}</video><script>{script}</script>")
    expected = "<title>0,1.5,a%20%3Cb%3E%20&amp;%20c 2,3,d</title>"
    assert expected in shown(page, "--virtual-time-budget=5000")

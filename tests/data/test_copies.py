"""No clip is scored that training has seen, under any name and by any road."""

import hashlib
import io
import json
import shutil
import tempfile
import zlib
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import textured_frames, write_video
from PIL import Image
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.data import clip_names, name_matching
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import SPLITS, Annotations, Clip, hashed_split
from alsonet.data.copies import (
    COPIED,
    INHERITED,
    count_copies,
    prints_to_keep,
    separate,
    usable_clips,
)
from alsonet.features.extract import extract
from alsonet.features.identity import clip_prints
from alsonet.features.settings import ExtractSettings
from alsonet.plus.gathering import with_inherited
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.learned import Learned, content_print
from alsonet.store.workspace import StartingPoint


@cache
def encoded(content, suffix):
    """A tiny video or picture that differs with `content`."""
    frames, file = textured_frames(1, zlib.crc32(content)), io.BytesIO()
    if suffix == ".jpg":
        Image.fromarray(frames[0]).save(file, "JPEG")
        return file.getvalue()
    with tempfile.TemporaryDirectory() as folder:
        return write_video(Path(folder, f"a{suffix}"), frames).read_bytes()


def dataset(folder, rows, header="video,caption,split"):
    """Each row is a file's name, its content, and the sheet's other cells."""
    for name, content, *_ in rows:
        (path := folder / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(content, path.suffix))
    lines = [header, *(",".join([name, *cells]) for name, _, *cells in rows)]
    (folder / "captions.csv").write_text("\n".join(lines))
    return read_annotations(folder)


@given(
    st.lists(st.tuples(st.integers(0, 7), st.sampled_from(["", *SPLITS])), min_size=1, max_size=20),
    st.sets(st.integers(0, 7)),
)
def test_nothing_that_is_scored_reaches_training_by_any_road(tmp_path_factory, placed, inherited):
    folder, first = tmp_path_factory.mktemp("now"), tmp_path_factory.mktemp("earlier")
    rows = [(f"c{n}.mp4", b"%d" % c, "a cat", split) for n, (c, split) in enumerate(placed)]
    content = {f"c{n}": each for n, (each, _) in enumerate(placed)}
    old = dataset(first, [(f"x{c}.mp4", b"%d" % c, f"seen {c}", "train") for c in {8, *inherited}])
    old_prints = clip_prints(first, old)
    clips = [
        ClipText(has_input=True, captions=c.captions, classes=["NN"], prints=old_prints[c.name])
        for c in old.clips
    ]
    earlier, annotations = Texts(clips, np.ones((len(clips), 1))), dataset(folder, rows)
    prints = clip_prints(folder, annotations)
    kept = separate(annotations, prints, Learned.of(earlier.prints)).apply(annotations.clips)

    train, val, test = ({content[c.name] for c in kept if c.split == s} for s in SPLITS)
    assert not (train | inherited) & (val | test) and not val & test
    splits = {clip.name: clip.split for clip in kept}
    for clip in annotations.clips:
        is_alone = [*content.values(), *inherited].count(content[clip.name]) == 1
        if clip.name not in annotations.movable or is_alone:
            assert splits.get(clip.name, clip.split) == clip.split
        if clip.name in annotations.movable or is_alone or clip.split == "train":
            assert clip.name in splits  # although every clip has the same sentence
    texts = with_inherited(Texts([], np.ones((0, 1))), earlier, 9, annotations.clips, prints)
    others = {8, *inherited} - set(content.values())
    assert {clip.captions[0] for clip in texts.clips} == {f"seen {c}" for c in others}


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(SPLITS), *[st.booleans()] * 2)))
def test_a_clip_that_the_start_knows_by_its_captions_takes_its_copies_out_of_the_scores(placed):
    clips, prints, movable, known = [], {}, set(), []
    for number, (content, split, is_movable, is_known) in enumerate(placed):
        clips.append(clip := Clip(str(number), split, ("a cat",)))
        prints[clip.name] = [content_print(b"%d" % content)]
        movable.update([clip.name] * is_movable)
        known += [clip] * is_known
    start = Learned.of(each for clip in known for each in prints_to_keep(clip, {}))
    kept = separate(Annotations("own", clips, movable=frozenset(movable)), prints, start)
    scored = {prints[clip.name][0] for clip in kept.apply(clips) if clip.split != "train"}
    assert scored.isdisjoint(prints[clip.name][0] for clip in known)


def test_a_copy_joins_its_original_which_stays_put(tmp_path):
    rows = [(f"v{n}{copy}.mp4", b"%d" % n, "a cat") for n in range(60) for copy in ("", " (1)")]
    annotations = dataset(tmp_path, rows, "video,caption")
    clips = separate(annotations, clip_prints(tmp_path, annotations)).apply(annotations.clips)
    assert len(clips) == 120
    assert all(clip.split == hashed_split(clip.name.split()[0]) for clip in clips)


def test_spans_are_copies_only_where_they_overlap():
    spans = {"a": (0, 5), "b": (5, 9), "c": (4, 6), "d": None}
    clips = [Clip(name, "train" if name == "a" else "test", ("a cat",)) for name in spans]
    prints = {name: [content_print(b"film", span)] for name, span in spans.items()}
    assert separate(Annotations("own", clips), prints).unscored == {COPIED: ["c", "d"]}


def test_a_film_and_its_copy_still_leave_spans_to_validate_on(tmp_path):
    rows = [
        (f, b"film", "a cat", f"{n}", f"{n + 1}") for f in ("a.mp4", "b.mp4") for n in range(20)
    ]
    annotations = dataset(tmp_path, rows, "video,caption,start,end")
    clips = separate(annotations, clip_prints(tmp_path, annotations)).apply(annotations.clips)
    assert [clip.span for clip in clips if clip.split == "val"] == [(18, 19), (19, 20)] * 2


def test_another_container_or_tag_makes_no_other_clip(tmp_path):
    files = {"a.mp4": b"1", "b.mkv": b"1", "c.mp4": b"2", "d.jpg": b"x", "e/1.jpg": b"x"}
    dataset(tmp_path, [(name, data, "a cat", "") for name, data in files.items()])
    with av.open(tmp_path / "videos/a.mp4") as old, av.open(tmp_path / "videos/b.mkv", "w") as new:
        new.metadata["title"], stream = "mine", new.add_stream_from_template(old.streams[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    with (tmp_path / "videos/d.jpg").open("ab") as picture:
        picture.write(b"a note")
    with (tmp_path / "captions.csv").open("a") as sheet:
        sheet.write("\nf,a cat,\ng,a cat,\nh,a cat,")
    (tmp_path / "appearance").mkdir()
    for name, vector in {"f": [1, 2], "g": [1, 2], "h": [2, 1]}.items():
        np.save(tmp_path / "appearance" / name, vector)
    annotations = read_annotations(tmp_path)
    prints = [each for (each,) in clip_prints(tmp_path, annotations).values()]
    assert list(map(prints.index, prints)) == [0, 0, 2, 3, 3, 5, 5, 7]
    # Models store prints, so they must never change.
    assert prints[5] == hashlib.sha256(np.array([1, 2], np.float16)).hexdigest()[:16]


def test_few_videos_with_many_copies_still_fill_every_split(tmp_path):
    rows = [(f"take{n}/video.mp4", b"%d" % (n % 12), "a cat") for n in range(100)]
    annotations = dataset(tmp_path, rows, "video,caption")
    clips = separate(annotations, clip_prints(tmp_path, annotations)).apply(annotations.clips)
    assert [sum(c.split == s for c in clips) for s in SPLITS] == pytest.approx([80, 10, 10], abs=4)


@pytest.fixture
def parted(tmp_path):
    """The user's split has a copy of a training clip among the test clips."""
    (tmp_path / "videos").mkdir()
    splits = ["train", "train", "val", "val", "test", "test"]
    for number in range(6):
        write_video(tmp_path / f"videos/{number}.mp4", textured_frames(3, number))
    shutil.copy(tmp_path / "videos/0.mp4", tmp_path / "videos/6.mp4")
    rows = (f"{n}.mp4,a cat,{split}\n" for n, split in enumerate([*splits, "test"]))
    (tmp_path / "captions.csv").write_text("video,caption,split\n" + "".join(rows))
    return tmp_path


def test_inspect_and_extraction_leave_out_a_parted_copy_and_count_it(parted):
    found = json.loads(CliRunner().invoke(app, ["inspect", str(parted), "--json"]).stdout)
    assert (found["copies"], found["splits"]["test"]["usable_clips"]) == (["6"], 2)
    annotations, settings = read_annotations(parted), ExtractSettings(appearance="none")
    inventory = extract(parted, annotations, settings, parted / "f.h5", parted / "cache")
    assert inventory.left_out == {COPIED: ["6"]}
    assert [clip.name for clip in usable_clips(annotations, inventory)] == list("012345")
    assert count_copies(annotations, inventory) == {"test": 1}

    start = StartingPoint(learned=Learned.of(inventory.prints["2"]))
    later = extract(parted, annotations, settings, parted / "f.h5", parted / "cache", None, start)
    assert later.left_out[INHERITED] == ["2"] and "2" not in later.usable


@pytest.mark.parametrize("name", ["video.mp4", "frame.jpg"])
def test_many_clips_of_one_name_are_split_and_matched_in_linear_time(tmp_path, monkeypatch, name):
    rows = [(f"take{n}/{name}", b"", "a cat") for n in range(400)]
    clips, calls = dataset(tmp_path, rows, "video,caption").clips, []
    shares = [sum(clip.split == split for clip in clips) / 400 for split in SPLITS]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.04)
    real = clip_names.path_parts
    monkeypatch.setattr(name_matching, "path_parts", lambda text: calls.append(1) or real(text))
    found = name_matching.dataset_sources(tmp_path / "videos", clips)
    assert all(found[clip.name] == tmp_path / "videos" / clip.ids[0] for clip in clips)
    assert len(calls) < 20 * 400

"""Datasets as other tools write them."""

import csv
import json
from unicodedata import normalize

import numpy as np
import pytest

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.name_matching import dataset_sources


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def captions_by_file(folder):
    clips = read_annotations(folder).clips
    videos = dataset_sources(folder, clips)
    return {
        videos[name].relative_to(folder).as_posix(): clip.captions
        for clip in clips
        for name in clip.names
        if name in videos
    }


@pytest.mark.parametrize("top", ["videos/", ""])
def test_a_text_beside_each_clip(tmp_path, top):
    files = {
        "a.mp4": "",
        "a.TXT": "\ufeffa cat\r\n\r\na kitten!\r\n",
        "x/b.jpg": "",
        "x/b.jpg.txt": "a dog",
    }
    files |= {
        "c.mp4": "",
        "c.txt": "Car 0.00 0 -1.57 614.24 181.78",
        "d.mp4": "",
        "d.txt": "",
        "notes.txt": "mine",
    }
    folder = make(tmp_path, {top + name: text for name, text in files.items()})
    expected = {f"{top}a.mp4": ("a cat", "a kitten!"), f"{top}x/b.jpg": ("a dog",)}
    assert captions_by_file(folder) == expected
    assert any("2 file(s) beside" in note for note in read_annotations(folder).notes)


@pytest.mark.parametrize(("video", "text"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("videos/é.txt", "a cat"),
        ("videos/é.srt", "0:01 --> 0:02\na cat"),
        ("captions.csv", "video,caption\né.mp4,a cat"),
    ],
)
def test_names_match_across_unicode_forms(tmp_path, video, text, name, content):
    clip = normalize(video, "videos/é.mp4")
    folder = make(tmp_path, {clip: "", normalize(text, name): normalize(text, content)})
    assert captions_by_file(folder) == {clip: ("a cat",)}


def test_hugging_faces_folders_give_the_splits_and_may_repeat_names(tmp_path):
    files = {
        "metadata.csv": "file_name,text\ntrain/more/2.mp4,a hen\n",
        "train/metadata.csv": "file_name,text\n1.mp4,a cat\n",
        "validation/metadata.jsonl": '{"file_name": "1.mp4", "text": "a dog"}\n',
    }
    videos = {
        "train/1.mp4": ("a cat",),
        "train/more/2.mp4": ("a hen",),
        "validation/1.mp4": ("a dog",),
    }
    folder = make(tmp_path, files | dict.fromkeys(videos, ""))
    assert captions_by_file(folder) == videos
    splits = {clip.captions[0]: clip.split for clip in read_annotations(folder).clips}
    assert not read_annotations(folder).movable
    assert splits == {"a cat": "train", "a hen": "train", "a dog": "val"}


def with_cell(folder, cell):
    with (folder / "captions.csv").open("w") as file:
        csv.writer(file).writerows([["video", "caption"], ["a.mp4", cell]])
    return folder


@pytest.mark.parametrize(
    "cell",
    [
        '{"text": ["a cat", "it\'s a dog"]}',
        '["a cat", "it\'s a dog"]',
        '[{"text": ["a cat"]}, {"Caption": "it\'s a dog", "lead_time": 3}]',
        str(["a cat", "it's a dog"]),
        str(("a cat", "it's a dog")),
        str(np.array(["a cat", "it's a dog"])),
    ],
)
def test_json_in_a_cell(tmp_path, cell):
    assert read_annotations(with_cell(tmp_path, cell)).clips[0].captions == ("a cat", "it's a dog")


@pytest.mark.parametrize(
    "cell", ["[music] a cat", "{a cat}", '"stop" is on a sign', '["stop"] on a sign']
)
def test_brackets_alone_are_no_json(tmp_path, cell):
    assert read_annotations(with_cell(tmp_path, cell)).clips[0].captions == (cell,)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('{"text": ["a cat"', "damaged"),
        ('["a cat", "a d', "damaged"),
        ('{"choices": ["cat"]}', "holds no caption"),
        ('[{"start": 1, "end": 2, "text": "a cat"}]', "holds times"),
    ],
)
def test_json_that_holds_no_plain_caption_is_named(tmp_path, cell, cause):
    with pytest.raises(InputError, match=f"captions.csv: row 2.*{cause}"):
        read_annotations(with_cell(tmp_path, cell))


def test_label_studios_full_export_finds_the_file_that_was_uploaded(tmp_path):
    result = [{"value": {"text": ["a cat"]}}, {"value": {"choices": ["good"]}}]
    task = {
        "id": 1,
        "data": {"video": "/data/upload/3/0a1b2c3d-a.mp4"},
        "annotations": [{"result": result}],
    }
    folder = make(tmp_path, {"captions.json": json.dumps([task]), "videos/a.mp4": ""})
    assert captions_by_file(folder) == {"videos/a.mp4": ("a cat",)}

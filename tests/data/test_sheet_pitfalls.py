"""Sheets that could be misread in silence."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.clip_names import known_name
from alsonet.data.clips import hashed_split
from alsonet.data.columns import Columns
from alsonet.data.name_matching import dataset_sources


def read(folder, *lines, **columns):
    (folder / "captions.csv").write_text("\n".join(lines))
    return read_annotations(folder, Columns(**columns))


def sources(folder, ids, files):
    for file in files:
        (folder / "videos" / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / "videos" / file).touch()
    clips = read(folder, "video,caption", *(f"{key},about {key}" for key in ids)).clips
    found = dataset_sources(folder, clips)
    return {
        clip.name: str(found[clip.name].relative_to(folder / "videos"))
        for clip in clips
        if clip.name in found
    }


@given(
    st.lists(st.lists(st.sampled_from(["", "a cat", "a dog"]), min_size=3, max_size=3), min_size=1),
    st.sampled_from(
        ["caption,caption 2,caption 3", "Caption_1,Caption_2,Caption_3", "text,text,text"]
    ),
    st.sampled_from(",;\t"),
)
def test_every_numbered_column_is_a_caption(tmp_path_factory, rows, header, separator):
    rows = [["a bird", "", ""], *rows]
    lines = [f"video,{header}", *(f"v{n}," + ",".join(row) for n, row in enumerate(rows))]
    found = read(tmp_path_factory.mktemp("s"), *(line.replace(",", separator) for line in lines))
    expected = {f"v{n}": tuple(filter(None, row)) for n, row in enumerate(rows) if any(row)}
    assert {clip.name: clip.captions for clip in found.clips} == expected


def test_numbered_keys_count_in_json_too_and_a_chosen_column_stands_alone(tmp_path):
    chosen = read(tmp_path, "video,caption 1,caption 2", "a,x,y", caption="caption 2")
    assert chosen.clips[0].captions == ("y",)
    (tmp_path / "captions.csv").unlink()
    (tmp_path / "captions.json").write_text('[{"video": "a", "caption1": "x", "caption2": "y"}]')
    assert read_annotations(tmp_path).clips[0].captions == ("x", "y")


def test_a_caption_that_spills_into_an_unused_column_gets_a_note(tmp_path):
    found = read(tmp_path, "video,split,caption,notes", "a,val,a gull lands, then calls", "b,val,x")
    (note,) = found.notes
    assert "'notes' is not used" in note and "row 2: 'then calls'" in note
    assert read(tmp_path, "video,split,caption,confidence", "a,val,a gull,0.5").notes == []


@pytest.mark.parametrize(
    ("caption", "is_english"),
    [
        ("a gull lands on the pier", True),
        ("gull landing", True),
        ("一只海鸥落在木桩上", False),
        ("чайка садится на столб", False),
        ("una gaviota se posa en el muelle", False),
        ("eine Möwe landet auf dem Steg", False),
    ],
)
def test_another_language_gets_a_note(tmp_path, caption, is_english):
    notes = read(tmp_path, "video,split,caption", f"a,val,{caption}").notes
    assert ["must be English" in note for note in notes] == ([] if is_english else [True])


def test_activitynets_list_of_activities_is_not_youcook(tmp_path):
    video = {"subset": "training", "annotations": [{"segment": [0, 1], "label": "Surfing"}]}
    (tmp_path / "activity_net.v1-3.min.json").write_text(json.dumps({"database": {"a": video}}))
    with pytest.raises(InputError, match=r"min\.json: has segments but no sentences"):
        read_annotations(tmp_path)
    story = {"duration": 2, "timestamps": [[0, 1]], "sentences": ["He surfs."]}
    (tmp_path / "train.json").write_text(json.dumps({"v_a": story}))
    assert read_annotations(tmp_path).format == "activitynet"


BOTH = {"cats/001": "cats/001.mp4", "dogs/001": "dogs/001.mp4"}


@pytest.mark.parametrize(
    ("ids", "files", "expected"),
    [
        (["cats/001.mp4", "dogs\\001.MP4"], BOTH.values(), BOTH),
        (["cats/001", "dogs/001"], BOTH.values(), BOTH),
        (["cats/001.mp4", "dogs/001.mp4"], ["dogs/001.mp4"], {"dogs/001": "dogs/001.mp4"}),
        (["D:/all/dogs/001.mp4"], BOTH.values(), {"001": "dogs/001.mp4"}),
        (["001.mp4"], ["001.mp4", "old/001.mp4"], {"001": "001.mp4"}),
        (["old/a.mp4", "a.mp4", "a"], ["new/a.mp4"], {"a": "new/a.mp4"}),
        (["videos/cats/001.mp4"], ["dogs/001.mp4"], {}),
        (["videos/cats/001.mp4"], ["001.mp4"], {}),
        (["cats/001.mp4"], ["001.mp4", "cats/002.mp4"], {}),
        (["cats/001.jpg"], ["dogs/001.jpg"], {}),
        (["IMG_1.MOV"], ["IMG_1.JPG"], {}),
        (["./a.mp4"], ["sub/a.mp4"], {}),
        (["x/b.mp4", "gone/a.mp4", "y/c.mp4"], ["x/b.mp4", "a.mp4", "z/y/c.mp4"], {"b": "x/b.mp4"}),
        (
            ["clips/videos/a.mp4", "C:\\mine\\b.mp4"],
            ["a.mp4", "b.mp4"],
            {"a": "a.mp4", "b": "b.mp4"},
        ),
        (["IMG_1.MOV.mp4"], ["IMG_1.MOV.mp4"], {"IMG_1.MOV": "IMG_1.MOV.mp4"}),
        (["IMG_1.MOV"], ["IMG_1.MOV.mp4"], {"IMG_1": "IMG_1.MOV.mp4"}),
        (["a.MOV", "a.MOV.mp4"], ["a.MOV", "a.MOV.mp4"], {"a": "a.MOV", "a.MOV": "a.MOV.mp4"}),
        (["a.mp4", "a.MOV"], ["a.mp4", "a.MOV"], {"a.mp4": "a.mp4", "a.mov": "a.MOV"}),
    ],
)
def test_videos_of_one_name_are_told_apart_by_their_folders(tmp_path, ids, files, expected):
    assert sources(tmp_path, ids, files) == expected


@pytest.mark.parametrize(
    ("ids", "files", "cause"),
    [
        (["001.mp4"], BOTH.values(), "give each its folder"),
        (["001.mp4", "cats/001.mp4"], ["001.mp4", "cats/001.mp4"], "give each its folder"),
        (["cats/001.mp4", "dogs/001.mp4"], ["001.mp4"], "both 'cats/001' and 'dogs/001'"),
    ],
)
def test_namesakes_that_cannot_be_told_apart_are_an_error(tmp_path, ids, files, cause):
    with pytest.raises(InputError, match=cause):
        sources(tmp_path, ids, files)


@pytest.mark.parametrize("odd", ["videos", "motion", "Appearance", "feats"])
@pytest.mark.parametrize("has_sheet", [True, False])
def test_an_archives_folder_hides_no_other_whatever_its_name(tmp_path, odd, has_sheet):
    files = [f"{odd}/a.mp4", "trip/a.mp4", "trip/b.mp4", "c.jpg", "a.mp4", f"{odd}/trip/b.mp4"]
    for file in [*files, "tool.h5"]:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    for file in () if has_sheet else files:
        (tmp_path / f"{file}.txt").write_text(f"a view of {file}")
    if has_sheet:
        read(tmp_path, "video,caption", *(f"{file},a view of {file}" for file in files))
    clips = read_annotations(tmp_path).clips
    found = dataset_sources(tmp_path, clips)
    assert {c.captions: found[c.name] for c in clips} == {
        (f"a view of {file}",): tmp_path / file for file in files
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.mp4,#NAME?,m #00000000\n", "replaced the caption by #NAME"),
        ("a.mp4,#¿NOMBRE?,m #00000000\n", "replaced the caption"),
        ("a.mp4,a dog is swi", "cut short in row 2"),
        ('a.mp4,"a dog, a', "cut short in row 2"),
    ],
)
def test_a_damaged_caption_is_never_learned(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "video,caption,drafted_by", row)


def test_a_namesake_moves_no_clip_to_another_split(tmp_path):
    lines = [f"{folder}/{n}.mp4,a cat" for n in range(40) for folder in "ab"]
    clips = read(tmp_path, "video,caption", *lines).clips
    assert len(clips) == 80
    assert all(clip.split == hashed_split(clip.name[2:]) for clip in clips)


def test_a_captioned_path_finds_its_clip():
    known = {*BOTH, "beach", "photo"}
    paths = ["data/videos/dogs/001.mp4", "videos/beach", "./x/photo.JPG", "hens/001.mp4"]
    assert [known_name(path, known) for path in paths] == ["dogs/001", "beach", "photo", None]

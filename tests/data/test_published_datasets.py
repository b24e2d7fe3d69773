"""The published datasets' files: small made-up ones with their traps, and the real ones."""

import json
import zipfile

import pytest

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import SPLITS, Clip, Event
from alsonet.data.msvd import standard_split

MSVD = [
    Clip("-4wsuPCjDBc_5_15", "train", ("A cat, asleep. It purrs",)),
    Clip("c2MwqFYVE7A_40_45", "val", ("A dog", "A dog")),
    Clip("f9_bP219ehQ_63_70", "test", ("A hen",)),
]


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return read_annotations(folder)


def splits_of(annotations):
    return {clip.name: clip.split for clip in annotations.clips}


def test_microsofts_csv_keeps_english_captions_whole(tmp_path):
    rows = [
        "\ufeffVideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description",
        "f9_bP219ehQ,63,70,1,clean,5,English,A\ufeff hen",
        "f9_bP219ehQ,63,70,1,clean,5,German,Ein Huhn",
        "f9_bP219ehQ,63,70,1,clean,5,English,",
        '-4wsuPCjDBc,5,15,1,clean,5,English,"A cat, asleep.\r\n\r\nIt purrs"',
        *["c2MwqFYVE7A,40,45,1,clean,5,English,A dog"] * 2,
        "zzzzzzzzzzz,1,2,1,clean,5,English,A clip that is gone",
    ]
    (tmp_path / "MSR Video Description Corpus.csv").write_bytes("\r\r\n".join(rows).encode())
    assert read_annotations(tmp_path).clips[:3] == MSVD
    lines = (f"{clip.name} video{number}\n" for number, clip in enumerate(MSVD))
    (tmp_path / "msvd_mapping.txt").write_text("".join(lines))
    assert [c.aliases for c in read_annotations(tmp_path).clips] == [
        (f"video{n}",) for n in range(3)
    ]


def test_all_video_descriptions(tmp_path):
    lines = "".join(f"{clip.name} {text}\n" for clip in MSVD for text in clip.captions)
    (tmp_path / "AllVideoDescriptions.txt").write_text(
        "# Title\n#\n#Format: name, text\n\n" + lines
    )
    assert read_annotations(tmp_path).clips == MSVD


def msrvtt(numbers, split):
    return {
        "videos": [{"video_id": f"video{n}", "split": split, "category": n % 20} for n in numbers],
        "sentences": [{"video_id": f"video{n}", "caption": f"c{n}"} for n in [*numbers[::-1]] * 2],
    }


def test_msrvtt_keeps_the_papers_split_and_counts_a_copy_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "test.json.zip", "w") as archive:
        archive.writestr("a/test.json", json.dumps(msrvtt([7010], "test")))
        archive.writestr("__MACOSX/a/._test.json", b"\0\5")
    found = write(tmp_path, {"merged.json": msrvtt([6512, 6513, 7009, 7010], "train")})
    assert [clip.split for clip in found.clips] == ["train", "val", "val", "test"]
    assert found.clips[1] == Clip("video6513", "val", ("c6513",) * 2, ("6513",), category=13)

    (tmp_path / "test.json.zip").write_bytes((tmp_path / "test.json.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match=r"test.json.zip: not a zip archive, or cut short"):
        read_annotations(tmp_path)


def test_vatex_takes_its_splits_from_the_file_names(tmp_path):
    found = write(
        tmp_path,
        {
            "vatex_training_v1.0.json": [{"videoID": "a_000001_000011", "enCap": ["one"]}],
            "vatex_validation_v1.0.json": [{"videoID": "a_000020_000030", "enCap": ["two"]}],
            "vatex_public_test_english_v1.1.json": [{"videoID": "b_0_9", "enCap": ["three"]}],
            "vatex_private_test_without_annotations.json": [{"videoID": "c_0_9"}],
        },
    )
    assert splits_of(found) == {
        "a_000001_000011": "train",
        "a_000020_000030": "val",
        "b_0_9": "test",
    }


def video(*sentences):
    return {"duration": 9, "timestamps": [[3, 1]] * len(sentences), "sentences": sentences}


def test_activitynet_joins_annotators_and_keeps_ids_whole(tmp_path):
    found = write(
        tmp_path,
        {
            "train.json": {"v_v_vvvvvvvvv": video(" One\nline.", "Two.")},
            "val_1.json": {"v_aaaaaaaaaaa": video("A."), "v_bbbbbbbbbbb": video("B.")},
            "anet_entities_val_1.json": {"v_aaaaaaaaaaa": video("A.")},
            "anet_entities_test_1.json": {"v_bbbbbbbbbbb": video("B.")},
            "anet_entities_test_2.json": {"v_bbbbbbbbbbb": video("C.", "D.")},
            "anet_entities_test_2_para.json": {"v_bbbbbbbbbbb": "C. D."},
        },
    )
    clips = {clip.split: clip for clip in found.clips}
    assert len(found.clips) == len(clips) == 3
    assert clips["train"].names == ("v_v_vvvvvvvvv", "v_vvvvvvvvv")
    assert clips["train"].paragraphs[0][0] == Event(3, 1, "One line.")
    assert clips["test"].references == ("B.", "C. D.")


@pytest.mark.parametrize("name", ["v_dkYNq8G9Y", "v_v_dkYNq8G9Y", "113/v_dkYNq8G9Y"])
def test_both_forms_of_youcook2_agree(tmp_path, name):
    shaped = write(tmp_path, {"yc2_val_anet_format.json": {name: video("chop")}})
    entry = {"subset": "validation", "annotations": [{"segment": [3, 1], "sentence": "chop"}]}
    entry["duration"] = video("chop")["duration"]
    assert write(tmp_path, {"trainval.json": {"database": {name: entry}}}) == shaped
    assert (shaped.format, splits_of(shaped)) == ("youcook2", {"v_dkYNq8G9Y": "val"})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.json": {"a": 1}}, "holds no captions.csv .*if notes.json holds them"),
        ({"a.json": {"videos": [{}], "sentences": []}}, "not MSR-VTT's layout, .* 'video_id'"),
        ({"a.json": {"videos": 3, "sentences": None}}, "not MSR-VTT's layout"),
        ({"a.json": {"v": video("A.")}}, "a.json: its name must hold one of train"),
        ({"a.json": msrvtt([1], "train"), "val.json": {"v": video("A.")}}, "both a.json and val"),
        ({f"{s}.json": [{"videoID": "a", "enCap": ["x"]}] for s in SPLITS}, "already in the test"),
    ],
)
def test_a_bad_folder_gives_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path, files)


@pytest.mark.parametrize(
    ("folder", "clips", "captions"),
    [
        ("msvd-vgg", [1200, 100, 670], [48774, 4290, 27763]),
        ("annotations/msvd", [0, 0, 670], [0, 0, 27768]),
        ("annotations/msrvtt", [6513, 497, 2990], [130260, 9940, 59800]),
        ("annotations/vatex", [5, 1500, 0], [50, 15000, 0]),
        ("annotations/activitynet", [10009, 2460, 2457], None),
        ("annotations/youcook2", [1333, 457, 0], None),
    ],
)
def test_the_real_files_have_their_published_counts(real_data, folder, clips, captions):
    found = read_annotations(real_data / folder).clips
    counts = [[len(clip.captions) for clip in found if clip.split == split] for split in SPLITS]
    assert list(map(len, counts)) == clips
    assert captions is None or list(map(sum, counts)) == captions


def test_cutting_msvd_at_two_names_gives_the_published_lists(real_data):
    for split in SPLITS:
        names = (real_data / f"annotations/msvd/{split}_list.txt").read_text().split()
        assert set(map(standard_split, names)) == {split}

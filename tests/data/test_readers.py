import pytest

from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Clip
from alsonet.data.tables import read_pairs

PAIRS = [("vid1", "a man is at the café"), ("vid1", "a man eats"), ("vid2", "a dog runs")]
CLEAN = "".join(f"{key}\t{text}\n" for key, text in PAIRS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\t\n\t\t\n\n").encode(),
        *(CLEAN.replace("\t", mark).encode() for mark in [",", ", ", ";", " ", " | "]),
        ("sep=;\n" + CLEAN.replace("\t", ";")).encode(),
        ("# a comment\n" + CLEAN).encode(),
        ("My captions\n\nVideo ID\tCAPTION\n" + CLEAN).encode(),
        "".join(f'"{key}","{text}"\n' for key, text in PAIRS).encode(),
        ("caption,by,video\n" + "".join(f"{text},me,{key}\n" for key, text in PAIRS)).encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    assert [pair[1:3] for pair in read_pairs(tmp_path / "a.txt")] == PAIRS


def test_no_character_in_a_caption_swallows_or_splits_a_line(tmp_path):
    (tmp_path / "a.txt").write_text('vid1\t"an open quote\nvid2\tone\u2028line, still\n')
    assert [p.text for p in read_pairs(tmp_path / "a.txt")] == ["an open quote", "one line, still"]
    (tmp_path / "a.txt").write_text('vid1\t"opens\nvid2\tcloses"\n')
    assert [pair.key for pair in read_pairs(tmp_path / "a.txt")] == ["vid1", "vid2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no rows"),
        (CLEAN + "vid3\n", "row 4 is not an id and a text"),
        (CLEAN + "\ta caption\n", "row 4 is not an id and a text"),
        (CLEAN + "vid3\ta\tb\n", "row 4 has 3 columns, not 2"),
        (CLEAN + "vid3\t" + "long " * 1500, "row 4 is over the limit"),
    ],
)
def test_a_bad_line_is_named(tmp_path, content, cause):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match=f"a.txt: {cause}"):
        read_pairs(tmp_path / "a.txt")


@pytest.fixture
def msvd(tmp_path):
    (tmp_path / "sents_train_lc_nopunc.txt").write_text("vid1\ta cat\nVID1\ta cat\n")
    (tmp_path / "sents_val_lc_nopunc.txt").write_text("vid2\ta dog\n")
    (tmp_path / "Sents_Test_lc_nopunc.TXT").write_text("vid3\ta hen\n")
    (tmp_path / "youtube_mapping.txt").write_text("-a_B_1_2 vid1\nc_3_4 vid2\nd_5_6 vid3\n")
    return tmp_path


def test_msvd_keeps_repeats_and_both_names(msvd):
    assert read_annotations(msvd).clips == [
        Clip("-a_B_1_2", "train", ("a cat", "a cat"), ("vid1",)),
        Clip("c_3_4", "val", ("a dog",), ("vid2",)),
        Clip("d_5_6", "test", ("a hen",), ("vid3",)),
    ]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("sents_val_lc_nopunc.txt", "vid1\ta cat\n", "already in the train split"),
        ("sents_val_lc_nopunc.txt", "vid9\ta cat\n", "row 1: id 'vid9' is not in"),
        ("youtube_mapping.txt", "#NAME? vid1\n", "row 1: a spreadsheet has replaced"),
        ("youtube_mapping.txt", "a vid1\nb vid1\n", "row 2: vid1 already stands"),
    ],
)
def test_inconsistent_msvd_files_are_refused(msvd, file, content, cause):
    (msvd / file).write_text(content)
    with pytest.raises(InputError, match=f"{file}: .*{cause}"):
        read_annotations(msvd)

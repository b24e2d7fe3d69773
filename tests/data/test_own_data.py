"""A user's own caption sheet, and what `alsonet inspect` says of a folder."""

import csv
import io
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import noisy_frames, write_video
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.common.errors import InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Clip, hashed_split
from alsonet.data.columns import Columns

HEADER = ["video", "caption", "split"]
ROWS = [
    ["-a1", "A man sits in the café, reading.", "train"],
    ["-a1", 'He says "hello"; she waves', "train"],
    ["17", "Dog runs", "val"],
    ["crème", "A chef\u2019s knife", "test"],
]
CLIPS = [
    Clip("-a1", "train", (ROWS[0][1], ROWS[1][1])),
    Clip("17", "val", (ROWS[2][1],)),
    Clip("crème", "test", (ROWS[3][1],)),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def as_workbook(*sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def read(folder, name, content, **columns):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_annotations(folder, Columns(**columns))


CLEAN = as_text([HEADER, *ROWS])
FORMS = {
    "clean": ("captions.csv", CLEAN),
    **{name: ("captions.csv", CLEAN.encode(name)) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "semicolons": ("Captions.CSV", "sep=;\n" + as_text([HEADER, *ROWS], ";")),
    "unicode text": ("captions.tsv", as_text([HEADER, *ROWS], "\t").encode("utf-16")),
    "quoted": ("captions.csv", as_text([HEADER, *ROWS], ";", quoting=csv.QUOTE_ALL)),
    "title": ("captions.csv", as_text([["My clips, 2024", "", ""], [], HEADER, *ROWS], ";")),
    "blank rows": ("captions.csv", CLEAN.replace("\r\n", "\r\n,,\r\n\r\n")),
    "header case": ("captions.csv", as_text([[" VIDEO", "Caption ", "Split"], *ROWS])),
    "extensions": ("captions.csv", as_text([HEADER, *([f"{v}.MP4", c, s] for v, c, s in ROWS)])),
    "split words": ("captions.csv", CLEAN.replace(",val", ",Validation").replace(",train", ",", 1)),
    "line breaks": (
        "captions.csv",
        as_text([HEADER, *([v, c.replace(" ", "\n"), s] for v, c, s in ROWS)]),
    ),
    "more columns": (
        "captions.csv",
        as_text([["", "id", *HEADER], *(["", "1", *r] for r in ROWS)]),
    ),
    "sorted": ("captions.csv", as_text([HEADER, *ROWS[:1:-1], *ROWS[:2]])),
    "workbook": ("captions.xlsx", as_workbook([HEADER, *ROWS[:2], [17, *ROWS[2][1:]], ROWS[3]])),
    "Numbers": (
        "captions.xlsx",
        as_workbook([["Export Summary"]], [["Table 1"], [], HEADER, *ROWS]),
    ),
    "json": ("captions.json", json.dumps(RECORDS)),
    "json lines": ("captions.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    assert read(tmp_path, *FORMS[form]).clips == CLIPS


@given(
    st.lists(st.text('ab ,;|"\n\r#\u2028', max_size=12), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, texts, separator):
    rows = [[f"clip{number}", f"x{text}"] for number, text in enumerate(texts)]
    sheet = as_text([HEADER[:2], *rows], separator)
    clips = read(tmp_path_factory.mktemp("sheet"), "captions.csv", sheet).clips
    assert [[c.name, *c.captions] for c in clips] == [[v, " ".join(t.split())] for v, t in rows]


def test_a_setting_names_other_columns(tmp_path):
    sheet = as_text([["Film", "Beschreibung", "Teil"], *ROWS], ";")
    with pytest.raises(
        InputError, match=r"the first row has 'Film, Beschreibung, Teil'.*`columns`"
    ):
        read(tmp_path, "captions.csv", sheet)
    names = {"video": "film", "caption": "Beschreibung", "split": "Teil"}
    assert read(tmp_path, "captions.csv", sheet, **names).clips == CLIPS
    with pytest.raises(InputError, match="has no column 'Part'"):
        read(tmp_path, "captions.csv", sheet, **names | {"split": "Part"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("captions.csv", CLEAN + "\n#NAME?,a cat,val\n", r"row 7: .* replaced the id by #NAME\?"),
        ("captions.csv", CLEAN + "1.2E+11,a cat,val\n", "row 6: a spreadsheet has replaced"),
        ("captions.xlsx", as_workbook([HEADER, [], ["#NAME?", "a cat"]]), "row 3: a spreadsheet"),
        ("captions.csv", CLEAN + "17.mp4,a cat,test\n", "row 6: .* test here, but in val in row 4"),
        ("captions.csv", CLEAN + "b,a cat,trian\n", "row 6: the split 'trian'"),
        ("captions.csv", CLEAN + "b,a cat, asleep,val\n", "row 6 has 4 columns"),
        ("captions.csv", CLEAN + ",a cat,val\n", "row 6 is not an id and a text"),
        ("captions.csv", "", "holds no rows"),
        ("captions.csv", as_workbook([HEADER, *ROWS]), "not text"),
        ("captions.xlsx", as_workbook([HEADER, *ROWS])[:900], "not a workbook, or cut short"),
        ("captions.xlsx", as_workbook([HEADER, *ROWS], [HEADER]), "both 'Sheet' and 'Sheet1'"),
        ("captions.json", json.dumps(RECORDS)[:70], "line 1: not JSON, or cut short"),
        ("captions.json", '{"a": "a cat", "a": "a dog"}', "the key 'a' stands twice"),
        ("captions.json", '{"a": 3}', "entry 'a' holds no caption"),
        ("captions.jsonl", json.dumps(RECORDS[0]) + "\n\n{", "line 3: not JSON"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_sheet_is_named_with_its_row(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        read(tmp_path, name, content)


def test_a_split_by_name_stays_put_when_clips_are_added(tmp_path):
    def splits(count):
        rows = [[f"clip{number}", "a dog"] for number in range(count)]
        clips = read(tmp_path, "captions.csv", as_text([HEADER[:2], *rows])).clips
        return {clip.name: clip.split for clip in clips}

    few, many = splits(50), splits(3000)
    assert few.items() <= many.items()
    shares = [list(many.values()).count(split) / 3000 for split in ("train", "val", "test")]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    # SHA-256 of these begins ca97, 18ac and 2e7d. Users' splits must never move.
    assert list(map(hashed_split, "adc")) == ["train", "val", "test"]


def test_without_val_clips_some_train_clips_serve_and_no_test_clip_moves(tmp_path):
    rows = [[f"clip{n}", "a dog", "test" if n % 2 else "train"] for n in range(200)]
    found = read(tmp_path, "captions.csv", as_text([HEADER, *rows]))
    assert {c.name for c in found.clips if c.split == "test"} == {row[0] for row in rows[1::2]}
    moved = {name for name, *_ in rows[::2] if hashed_split(name) == "val"}
    assert {clip.name for clip in found.clips if clip.split == "val"} == moved != set()
    assert "serve as val" in found.notes[0]


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_inspect_counts_what_is_missing_and_what_is_unreadable(tmp_path):
    read(tmp_path, "captions.csv", CLEAN + "b,,\n")
    assert json.loads(inspect(tmp_path, "--json").stdout)["splits"]["train"]["usable_clips"] == 0
    (tmp_path / "videos/more").mkdir(parents=True)
    (tmp_path / "motion").mkdir()
    for name in ("more/-a1", "b"):
        write_video(tmp_path / f"videos/{name}.mp4", noisy_frames(3))
    (tmp_path / "videos/17.mp4").touch()
    for clip in CLIPS:
        np.save(tmp_path / "motion" / clip.name, np.ones((2, 5)))

    found = json.loads(inspect(tmp_path, "--json").stdout)
    train = {"clips": 1, "usable_clips": 1, "captions": 2, "example": ROWS[0][1]}
    assert (found["format"], found["splits"]["train"]) == ("own", train)
    assert [split["usable_clips"] for split in found["splits"].values()] == [1, 0, 0]
    assert (found["missing_videos"], found["videos_without_captions"]) == (["crème"], ["b"])
    assert found["streams"]["motion"] == {"source": "motion", "width": 5, "clips": 3}
    assert found["caption_lengths"] == {"min": 2, "median": 4, "mean": 4.2, "max": 7}
    result = inspect(tmp_path)
    assert result.exit_code == 0
    assert "17.mp4: the file is empty" in result.stdout
    assert "no caption, such as row 6" in result.stdout

    np.save(tmp_path / "motion/17", np.full((2, 5), np.nan))
    result = inspect(tmp_path)
    assert result.exit_code == 1
    assert result.stderr == f"error: {tmp_path}/motion/17.npy: holds NaN or infinite values\n"


@pytest.mark.parametrize("val_clips", [1, 2])
def test_inspect_says_when_there_are_too_few_clips_to_train(tmp_path, val_clips):
    splits = ["train"] * 2 + ["val"] * val_clips
    rows = [[f"clip{number}", "a dog runs", split] for number, split in enumerate(splits)]
    (tmp_path / "captions.csv").write_text(as_text([HEADER, *rows]))
    (tmp_path / "videos").mkdir()
    for number, (name, *_) in enumerate(rows):
        write_video(tmp_path / "videos" / f"{name}.mp4", noisy_frames(3 + number))
    result = inspect(tmp_path)
    assert result.exit_code == 0
    assert ("too few to train" in result.stdout) == (val_clips < 2)


def test_inspect_names_its_flags_when_it_finds_no_columns(tmp_path):
    (tmp_path / "captions.csv").write_text("foo,bar\na,a dog runs\n")
    assert "--caption-column" in inspect(tmp_path).output

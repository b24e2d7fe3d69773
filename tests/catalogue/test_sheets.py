"""Every edit of an exported sheet is taken or named, and no untouched cell is taken for one."""

import re
import shutil
from pathlib import Path

import openpyxl
import pytest
from searching import captions, read_csv, save_shot, type_into, write_csv

from alsonet import Catalogue, InputError
from alsonet.data.annotations import read_annotations
from alsonet.data.name_matching import dataset_sources


@pytest.fixture
def sheet(album):
    """In which `a.png` has been corrected."""
    Path("fix.csv").write_text("video,caption\narchive/a.png,José in 北京\n", "utf-8")
    album.import_("fix.csv"), album.export("s.csv")
    return Path("s.csv")


@pytest.mark.parametrize("order", [("s.csv", "t.csv"), ("t.csv", "s.csv", "t.csv")])
def test_an_untouched_row_of_a_copy_reverts_nothing(album, sheet, order):
    shutil.copy(sheet, "t.csv")
    type_into(sheet, "a.png", "newer"), type_into("t.csv", "b.png", "other")
    assert sum(map(album.import_, order)) == 2
    assert [captions(album)[name] for name in ("a.png", "b.png")] == ["newer", "other"]


def test_two_edits_of_one_row_are_a_conflict_that_loses_neither(album, sheet, run):
    shutil.copy(sheet, "t.csv")
    type_into(sheet, "a.png", "mine")
    type_into("t.csv", "a.png", "yours"), type_into("t.csv", "b.png", "other")
    album.import_(sheet)
    result = run("index", "--import", "t.csv")
    assert result.exit_code == 1 and re.search("row 2 says 'yours'.*'mine'", result.stderr)
    assert [captions(album)[name] for name in ("a.png", "b.png")] == ["mine", "other"]
    with pytest.raises(InputError, match="that the catalogue lacks"):
        album.export("t.csv", overwrite=True)
    type_into("t.csv", "a.png", "", "drafted_by")
    assert (album.import_("t.csv"), album.import_(sheet)) == (1, 0)
    assert captions(album)["a.png"] == "yours"


def test_an_older_copy_that_is_saved_over_the_sheet_reverts_nothing(album, sheet):
    shutil.copy(sheet, "t.csv")
    type_into(sheet, "a.png", "mine"), type_into("t.csv", "b.png", "other")
    album.import_(sheet)
    with pytest.raises(InputError, match="'mine' meanwhile, which is kept"):
        album.import_(shutil.copy("t.csv", sheet))
    assert captions(album)["a.png"] == "mine"


def test_each_edit_of_one_sheet_is_taken_even_of_capitals_or_back_to_the_models_words(album, sheet):
    own = captions(album)["b.png"]
    for text in (own.capitalize(), f"{own}.", "Bob", own, "-5 degrees"):
        type_into(sheet, "b.png", text)
        with pytest.raises(InputError, match="that the catalogue lacks"):
            album.export(sheet, overwrite=True)
        assert (album.import_(sheet), captions(album)["b.png"]) == (1, text)
    album.export(sheet, overwrite=True)
    type_into(sheet, "b.png", "'-6 degrees")
    assert (album.import_(sheet), captions(album)["b.png"]) == (1, "-6 degrees")


@pytest.mark.parametrize(
    "name", ["# 1.png", "##.png", " =1+1.png", "-a.png", " a.png", "a\n,b.png"]
)
@pytest.mark.parametrize("is_guarded", [True, False])
def test_any_files_row_can_be_corrected(album, name, is_guarded):
    save_shot(f"archive/{name}", 9)
    album.index("archive"), album.export(sheet := Path("archive/s.csv"))
    rows = read_csv(sheet)
    assert not [row for row in rows if row["video"].strip()[0] in "#=-"]
    (row,) = (row for row in rows if row["video"].removeprefix("./") == name)
    row |= {"caption": "mine", "video": row["video"] if is_guarded else name}
    write_csv(sheet, rows)
    assert (album.import_(sheet), captions(album)[name]) == (1, "mine")


def test_an_export_keeps_the_added_columns_with_their_pictures(album, sheet):
    for column, text in {"split": "val", "caption 2": "more words", "stars": "-1"}.items():
        type_into(sheet, "b.png", text, column)
    Path("archive/b.png").unlink(), save_shot("archive/0.png", 1, "tagged")
    album.index("archive")
    assert album.import_(sheet) == 0
    album.export(sheet, overwrite=True)
    assert [[row["video"], *list(row.values())[7:]] for row in read_csv(sheet)] == [
        ["archive/0.png", "val", "more words", "-1"],
        ["archive/a.png", "", "", ""],
        ["archive/c.png", "", "", ""],
    ]


def test_a_workbook_keeps_its_added_columns_and_is_not_replaced_if_it_holds_more(album):
    album.export(name := "s.xlsx")
    book = openpyxl.load_workbook(name)
    book.active["H1"], book.active["H2"], book.active["H3"] = "stars", 5, "007"
    book.save(name), album.export(name, overwrite=True)
    assert [cell.value for cell in openpyxl.load_workbook(name).active["H"]] == [
        "stars",
        5,
        "007",
        None,
    ]
    book.create_sheet("notes")["A1"] = "mine"
    book.save(name)
    with pytest.raises(InputError, match="further worksheets"):
        album.export(name, overwrite=True)


@pytest.mark.parametrize("read_as", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("saved_as", ["utf-8-sig", "cp1252"])
def test_what_excel_garbles_is_no_correction(album, sheet, read_as, saved_as):
    assert sheet.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = read_csv(sheet)
    rows[0]["caption"] = rows[0]["caption"].encode().decode(read_as)
    write_csv(sheet, rows, saved_as)
    assert album.import_(sheet) == 0


def test_no_cut_of_a_sheet_imports_a_fragment_or_an_old_caption(album, sheet):
    type_into(sheet, "c.png", "a long, long caption")
    whole = sheet.read_bytes()
    type_into(sheet, "a.png", "newer"), album.import_(sheet)
    before = captions(album)
    for size in range(len(whole)):
        Path("cut.csv").write_bytes(whole[:size])
        try:
            album.import_("cut.csv")
        except InputError as error:
            assert str(error).startswith("cut.csv")
        assert captions(album) == before


def test_a_sheet_of_which_only_some_columns_were_sorted_is_refused(album, sheet):
    rows = read_csv(sheet)
    moved = [{key: row[key] for key in ("video", "caption")} for row in reversed(rows)]
    write_csv(sheet, [row | other for row, other in zip(rows, moved, strict=True)])
    with pytest.raises(InputError, match="only some of the columns sorted"):
        album.import_(sheet)


def test_a_sheet_brings_its_corrections_into_a_catalogue_that_was_made_again(sheet, toy):
    (again := Catalogue("again.sqlite")).index("archive", model=toy.plus)
    assert (again.import_(sheet), captions(again)["a.png"]) == (1, "José in 北京")


def test_a_sheet_without_receipts_takes_edits_and_reverts_nothing(album, sheet):
    sheet.write_text(re.sub(r" \(\w+-\d+\)", "", sheet.read_text("utf-8")), "utf-8")
    type_into(sheet, "b.png", capitals := captions(album)["b.png"].upper())
    Path("fix.csv").write_text("video,caption\narchive/a.png,newer\n")
    album.import_("fix.csv")
    with pytest.raises(InputError, match="'newer' meanwhile"):
        album.import_(sheet)
    assert [captions(album)[name] for name in ("a.png", "b.png")] == ["newer", capitals]


def test_a_row_with_only_a_path_means_the_file_that_is_there_now(album):
    Path("archive/b.png").replace("archive/a.png"), save_shot("archive/c.png", 9)
    Path("fix.csv").write_text("video,caption\narchive/c.png,mine\n")
    with pytest.raises(InputError, match=r"c\.png has changed; index it"):
        album.import_("fix.csv")
    Path("fix.csv").write_text("video,caption\narchive/a.png,mine\n")
    album.import_("fix.csv"), album.index("archive")
    assert captions(album)["a.png"] == "mine"


def test_training_finds_a_rows_file_by_its_id(album):
    save_shot("archive/videos/a.png", 5), save_shot("archive/d.png", 6)
    album.index("archive"), album.export(sheet := Path("archive/captions.csv"))
    write_csv(sheet, [row | {"caption": f"was {row['video']}"} for row in read_csv(sheet)])
    for old, new in [("b.png", "x"), ("c.png", "b.png"), ("x", "c.png")]:
        Path("archive", old).rename(Path("archive", new))
    save_shot("archive/d.png", 7)
    annotations = read_annotations(Path("archive"))
    found = dataset_sources(Path("archive"), annotations.clips)
    assert {clip.captions[0]: found.get(clip.name) for clip in annotations.clips} == {
        "was a.png": Path("archive/a.png"),
        "was videos/a.png": Path("archive/videos/a.png"),
        "was b.png": Path("archive/c.png"),
        "was c.png": Path("archive/b.png"),
        "was d.png": None,
    }
    assert "1 file(s) have changed or gone" in annotations.notes[0]

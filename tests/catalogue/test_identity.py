"""A scene and its correction belong to a picture, whatever becomes of its file."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from media import write_video
from PIL import Image, ImageDraw, ImageEnhance
from searching import BACK_TO_VERSION_2, captions, read_csv, save_shot, shot, type_into

from alsonet import Catalogue, InputError


def correct(catalogue, name, text="Ottilie"):
    Path("fix.csv").write_text(f"video,caption\narchive/{name},{text}\n")
    assert catalogue.import_("fix.csv") == 1


def with_ottilie(catalogue, **options):
    return {name for name, text in captions(catalogue, **options).items() if text == "Ottilie"}


def test_a_second_card_with_the_same_names_loses_nothing_of_the_first(album):
    correct(album, "a.png")
    Path("archive").rename("first")
    for number, name in enumerate("abc", 3):
        save_shot(f"archive/{name}.png", number)
    for _ in range(2):
        assert album.index("archive").deleted == 0
        assert (len(captions(album)), with_ottilie(album)) == (6, {"?a.png"})
        save_shot("archive/a.png", 3, "tagged")
    Path("archive").rename("second"), Path("first").rename("archive")
    Path("archive/c.png").unlink()
    report = album.index("archive")
    assert (report.new, report.absent, report.deleted, with_ottilie(album)) == (0, 4, 1, {"a.png"})


def test_a_file_of_the_same_size_and_time_is_not_taken_for_another(album):
    for number, name in enumerate(["x.bmp", "y.bmp"], 7):
        shot(number).save(f"archive/{name}")
        os.utime(f"archive/{name}", (0, 0))
    album.index("archive")
    correct(album, "x.bmp")
    for old, new in [("x.bmp", "z"), ("y.bmp", "x.bmp"), ("z", "y.bmp")]:
        Path("archive", old).rename(Path("archive", new))
    album.index("archive")
    assert with_ottilie(album) == {"y.bmp"}


VERSIONS = {
    "tagged": lambda path: save_shot(path, 0, "five stars"),
    "turned": lambda path: shot(0).rotate(90, expand=True).save(path),
    "encoded": lambda path: shot(0).save(path, "JPEG", quality=90, subsampling=0),
    "scaled": lambda path: shot(0).resize((200, 150), Image.Resampling.LANCZOS).save(path),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("place", ["a.png", "best/other.png"])
def test_a_correction_follows_its_picture_and_so_does_an_old_sheets(album, version, place):
    correct(album, "a.png")
    album.export("old.csv")
    Path("archive/a.png").unlink(), Path("archive/best").mkdir()
    VERSIONS[version](Path("archive", place))
    album.index("archive")
    assert (with_ottilie(album, deleted=True), len(album)) == ({place}, 3)
    type_into("old.csv", "a.png", "Ottilie at six")
    assert (album.import_("old.csv"), captions(album)[place]) == (1, "Ottilie at six")


def test_it_follows_into_a_folder_that_is_indexed_alone_and_onto_an_earlier_copy(album):
    correct(album, "a.png"), correct(album, "b.png")
    save_shot("archive/copy.png", 1, "tagged")
    album.index("archive")
    Path("archive/a.png").unlink(), Path("archive/b.png").unlink()
    album.index(save_shot("archive/best/a.png", 0, "tagged").parent)
    assert with_ottilie(album, deleted=True) == {"best/a.png", "copy.png"}


def test_a_photo_keeps_its_correction_when_its_exposure_is_changed(album):
    correct(album, "a.png")
    for number, name in enumerate("abc"):
        ImageEnhance.Brightness(shot(number)).enhance(0.8).save(f"archive/{name}.png")
    album.index("archive")
    assert (with_ottilie(album, deleted=True), len(album)) == ({"a.png"}, 3)


def test_a_form_with_another_name_on_it_is_another_picture(album):
    for name in ("Anna", "Otto"):
        ImageDraw.Draw(page := Image.new("RGB", (600, 800), "white")).text((99, 99), name, "black")
        page.paste(shot(0), (200, 400)), page.save(f"archive/{name}.png")
        album.index("archive")
        if name == "Anna":
            correct(album, "Anna.png"), Path("archive/Anna.png").unlink()
    assert with_ottilie(album, deleted=True) == {"?Anna.png"}


def test_a_correction_of_a_part_that_was_cut_off_goes_to_no_other_part_of_its_shot(album):
    frames = np.stack([np.asarray(shot(number // 25).reduce(3)) for number in range(400)])
    write_video(film := Path("archive/film.mp4"), frames)
    album.index("archive")
    rows = (f"{film},{start},{start + 10},part{start}" for start in (0, 10, 20, 30))
    Path("fix.csv").write_text("\n".join(["video,start,end,caption", *rows]))
    album.import_("fix.csv"), write_video(film, frames[100:])
    album.index("archive")
    assert album.forget("archive") == 0
    hits = [hit for hit in album.search("x", limit=99, deleted=True) if hit.start is not None]
    assert {hit.caption: (hit.start, hit.is_absent) for hit in hits} == {
        "part0": (0, True), "part10": (0, False), "part20": (10, False), "part30": (20, False),
    }  # fmt: skip


def test_a_damaged_file_is_not_forgotten_with_the_deleted_ones(album):
    correct(album, "a.png")
    Path("archive/a.png").write_bytes(Path("archive/a.png").read_bytes()[:200])
    assert album.index("archive").errors and album.forget("archive") == album.forget() == 0
    save_shot("archive/a.png", 0), album.index("archive")
    assert with_ottilie(album) == {"a.png"}


def test_a_file_that_two_cards_share_makes_neither_count_as_deleted(album):
    for _ in range(3):
        if not Path("other").exists():
            save_shot("other/a.png", 0), save_shot("other/b.png", 7)
        Path("archive").rename("x"), Path("other").rename("archive"), Path("x").rename("other")
        assert (album.index("archive").deleted, len(album)) == (0, 4)


def test_a_like_shot_that_takes_the_name_does_not_take_the_correction(album, capsys):
    correct(album, "a.png")
    Path("archive/a.png").rename("archive/z.png"), Path("archive/b.png").rename("archive/a.png")
    album.index("archive")
    assert with_ottilie(album, deleted=True) == {"z.png"}
    save_shot("archive/z.png", 9)
    album.index("archive")
    assert (with_ottilie(album), with_ottilie(album, deleted=True)) == (set(), {"?z.png"})
    assert "`alsonet search --deleted` finds" in capsys.readouterr().err


@pytest.mark.parametrize("kept", ["c.png", "best.png"])
def test_deleted_photos_are_shown_only_when_asked_and_stay_deleted(album, run, kept):
    Path("archive/a.png").unlink(), Path("archive/b.png").unlink()
    Path("archive/c.png").rename(f"archive/{kept}")
    assert "2 deleted" in run("index", "archive").stdout
    assert list(captions(album)) == [kept]
    assert run("search", "man", "--deleted").stdout.count("(absent)") == 2
    Path("archive").rename("unplugged")
    album.index("archive")
    assert list(captions(album)) == [f"?{kept}"]


@pytest.mark.parametrize("named", [[], ["archive"], ["archive/Secret.png"]])
def test_a_forgotten_file_leaves_nothing_in_the_catalogue_or_its_export(album, run, named):
    Path("archive/a.png").rename("archive/Secret.png")
    album.index("archive"), album.export("s.csv")
    for text in ("Quentin", "Zebedee"):
        type_into("s.csv", "Secret.png", text)
        album.import_("s.csv")
        save_shot("archive/Secret.png", 0, text)
        album.index("archive")
    hashed = read_csv("s.csv")[0]["file_id"][1:]
    Path("archive/Secret.png").unlink()
    album.index("archive")
    result = run("index", "--forget", *named, "--export", "s.csv", "--overwrite")
    assert "1 file(s) are forgotten" in result.stdout and len(captions(album, deleted=True)) == 2
    for file in (album.path, Path("s.csv")):
        content = file.read_bytes().lower()
        assert not [w for w in ("secret", "quentin", "zebede", hashed) if w.encode() in content]


def test_what_a_model_has_copied_of_a_forgotten_caption_goes_too(album):
    correct(album, "a.png", "Ottilie is dancing")
    with closing(sqlite3.connect(album.path)) as database, database:
        database.execute("update scenes set caption = 'ottilie is running' where id = 2")
    own = captions(album)["c.png"]
    album.forget("archive/a.png")
    assert (
        captions(album) == {"b.png": "", "c.png": own} and b"ttili" not in album.path.read_bytes()
    )


def test_forgetting_in_a_folder_spares_what_is_there_moved_or_away(album, run):
    save_shot("archive/disk/d.png", 5)
    album.index("archive")
    correct(album, "a.png"), correct(album, "disk/d.png")
    Path("archive/disk").rename("disk"), Path("archive/a.png").rename("archive/z.png")
    result = run("index", "archive", "--forget")
    assert "0 file(s) are forgotten" in result.stdout and "may be unplugged" in result.stderr
    assert with_ottilie(album) == {"z.png", "?disk/d.png"}
    assert (album.forget(["archive/disk", "archive/z.png"]), len(album)) == (2, 2)
    with pytest.raises(InputError, match="has no such file or folder"):
        album.forget("archive/typo.png")


def test_numbered_photos_are_one_clip_only_if_the_user_says_so(album):
    for number in range(8):
        save_shot(f"archive/scans/scan{number:04}.png", 10 + number)
    assert album.index("archive").new == 8
    assert Catalogue("other").index("archive/scans", model="none", videos_only=True).new == 0
    assert album.index("archive/scans", frame_folders=True).new == 1


def test_a_photo_that_seems_to_show_nothing_is_named_and_kept_without_a_caption(album, run, toy):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (72, 96), np.uint8)).save(
        "archive/sand.png"
    )
    assert "sand.png: no caption, because the picture is noise" in run("index", "archive").stderr
    assert (album.index(model=toy.model).captioned, captions(album)["sand.png"]) == (3, "")


def as_format_1(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(BACK_TO_VERSION_2)
        database.executescript("""
        drop table relatives; drop table imports; drop table forgotten; drop table doubts;
        alter table files drop came; alter table files drop went;
        delete from streams where kind = 'thumbnail';
        delete from settings where name in ('run', 'matched');
        pragma user_version = 1""")
        for row, stamp in database.execute("select rowid, stamp from files").fetchall():
            database.execute(
                "update files set stamp = ? where rowid = ?", [stamp.rpartition(" ")[0], row]
            )
        database.commit()


def test_format_1_is_read_as_it_is_and_keeps_all_when_it_is_written_to(album):
    correct(album, "a.png")
    before = captions(album)
    as_format_1(album.path)
    stored = album.path.read_bytes()
    album.export("s.csv")
    assert (captions(Catalogue()), album.path.read_bytes()) == (before, stored)
    shutil.move(save_shot("archive/a.png", 0, "tagged"), "archive/z.png")
    report = album.index("archive")
    assert (report.new, report.unchanged, with_ottilie(album, deleted=True)) == (1, 2, {"z.png"})


def test_a_correction_of_format_1_follows_a_new_encoding_after_one_run(album):
    correct(album, "a.png"), as_format_1(album.path), album.index("archive")
    VERSIONS["encoded"](Path("archive/a.png")), album.index("archive")
    assert with_ottilie(album, deleted=True) == {"a.png"}

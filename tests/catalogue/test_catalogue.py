"""`alsonet index` and `alsonet search`. The toy's backbone has no text tower, so words decide."""

import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import pytest
from browser import shown
from hypothesis import given
from hypothesis import strategies as st
from media import write_video
from searching import strong
from toy import CAPTIONS, scene

from alsonet import Catalogue, InputError
from alsonet.catalogue.database import changing, opened
from alsonet.catalogue.rows import add_scene
from alsonet.catalogue.scanning import File, place_file
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.data.annotations import read_annotations
from alsonet.data.name_matching import dataset_sources
from alsonet.features.backbones.text_tower import TextTower
from alsonet.store.recipes import Recipe


def found(catalogue, query):
    return [(Path(hit.video).name, hit.start, hit.end) for hit in strong(catalogue, query)]


def edit(catalogue, old, new):
    catalogue.export(sheet := Path("captions.csv"), overwrite=True)
    sheet.write_text(sheet.read_text().replace(old, new))
    return catalogue.import_(sheet)


def test_a_search_prints_files_times_and_captions_and_says_if_all_are_weak(archive, toy, run):
    before = sorted(archive.iterdir())
    assert (
        "3 new file(s); 4 scene(s) captioned" in run("index", archive, "--model", toy.plus).stdout
    )
    assert sorted(archive.iterdir()) == before and sorted(p.name for p in Path().iterdir()) == [
        "archive",
        "catalogue.sqlite",
    ]
    line = f"{archive}/film.webm\t0:10-0:20\t{CAPTIONS['blue']}\tno date\n"
    result = run("search", "a", "Woman", "sings")
    assert result.stdout.startswith(line) and not result.stderr
    hits = map(json.loads, run("search", "man", "--json").stdout.splitlines())
    hits = [hit for hit in hits if not hit["is_weak"]]
    assert {(hit["start"], hit["end"], hit["caption"]) for hit in hits} == {
        (0, 1, CAPTIONS["red"]),
        (None, None, CAPTIONS["red"]),
    }
    result = run("search", 'zebra" OR *')
    assert (result.exit_code, result.stdout.count("\n")) == (0, 4)
    assert "none of them is a strong match" in result.stderr
    assert run("search", "zebra", "--limit", 3).stdout.count("\n") == 3
    assert run("search", "--like", toy.videos["green"]).stdout.startswith(
        f"{archive}/film.webm\t0:00"
    )


def test_pictures_are_found_by_the_text_tower_and_a_persons_words_outrank_them(
    tmp_path, siglip_with_text
):
    recipe = Recipe(backbone=str(siglip_with_text), rows=1, precision="float32")
    dog, man = TextTower.of(recipe).vectors(["a dog", "man runs man runs"])
    with opened(tmp_path / "c", create=True) as database, changing(database):
        for name, vector in {"dog": dog, "man": man, "other": -dog}.items():
            add_scene(
                database, name, None, True, {"appearance": vector[None]}, {"appearance": recipe}
            )
            place_file(database, File(tmp_path / name, "1"), name)
    catalogue = Catalogue(tmp_path / "c")
    hits = catalogue.search("A dog!")
    assert [Path(hit.video).name for hit in hits] == ["dog", "man", "other"] and hits[-1].is_weak
    (tmp_path / "s.csv").write_text("video,caption\nman,my dog")
    catalogue.import_(tmp_path / "s.csv")
    assert found(catalogue, "a dog")[0][0] == "man"


@given(st.integers(0, 99), st.integers(1, 600))
def test_the_stored_directions_keep_their_cosines(tmp_path_factory, seed, count):
    vectors = np.random.default_rng(seed).standard_t(3, (count, 1, 64))
    recipes = {"appearance": Recipe(backbone=None, rows=1)}
    with opened(tmp_path_factory.mktemp("c") / "c", create=True) as database, changing(database):
        for each in vectors:
            add_scene(database, "", None, True, {"appearance": each}, recipes)
        stored = SearchVectors.load(database)
    unit = vectors[:, 0] / np.linalg.norm(vectors, axis=2)
    np.testing.assert_allclose(stored.cosines(unit[0]), unit @ unit[0], atol=0.01)


def test_a_second_run_imports_no_torch_and_a_moved_file_is_not_read_again(catalogue, archive):
    (archive / "film.webm").rename(archive / "moved.webm")
    program = """
import sys, alsonet
report = alsonet.Catalogue().index("archive")
assert (report.unchanged, report.known, report.new, "torch" in sys.modules) == (2, 1, 0, False)"""
    subprocess.run(
        [sys.executable, "-c", program],
        check=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert found(catalogue, "dog") == [("moved.webm", 0, 10)]


def test_a_new_model_captions_from_the_stored_vectors_and_spares_corrections(
    catalogue, toy, monkeypatch
):
    assert edit(catalogue, CAPTIONS["green"], "Rex at the lake") == 1
    monkeypatch.setattr(av, "open", None)
    assert catalogue.index(model=toy.model).captioned == 3
    assert {hit.drafted_by for hit in catalogue.search("man")} == {"model", ""}
    assert found(catalogue, "rex") == [("film.webm", 0, 10)]
    assert catalogue.index().captioned == 0


def test_with_no_model_it_keeps_vectors_for_one_that_comes_later(
    archive, toy, image_model, monkeypatch
):
    from alsonet.features.settings import ExtractSettings

    usual = ExtractSettings(auto_appearance=str(image_model), merge_tokens=0, precision="float32")
    monkeypatch.setattr("alsonet.catalogue.describing.ExtractSettings", lambda: usual)
    report = (catalogue := Catalogue()).index(archive)
    assert (report.new, report.captioned, catalogue.like(archive / "clip.mp4")[0].caption) == (
        3,
        0,
        "",
    )
    with sqlite3.connect(catalogue.path) as database:  # as if its first model had read no motion
        database.execute("delete from streams where kind like 'motion%' and scene % 2")
    assert catalogue.index(model=toy.plus).captioned == 4
    assert found(catalogue, "dog") == [("film.webm", 0, 10)]


def test_a_model_with_another_backbone_is_refused(catalogue, toy, tmp_path):
    card = shutil.copytree(toy.plus, tmp_path / "other") / "model.json"
    card.write_text(card.read_text().replace('"image_size": null', '"image_size": 64'))
    with pytest.raises(InputError, match="makes other vectors"):
        catalogue.index(model=card.parent)


def test_a_correction_follows_a_file_that_was_tagged_and_outlives_one_that_was_replaced(
    catalogue, archive
):
    edit(catalogue, "clip.mp4,,,a man is running", "clip.mp4,,,Uncle Bob")
    with (archive / "clip.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")
    catalogue.index(archive)
    assert [hit.is_absent for hit in strong(catalogue, "bob")] == [False]
    write_video(archive / "clip.mp4", scene("blue"))
    catalogue.index(archive)
    assert [hit.is_absent for hit in strong(catalogue, "bob", deleted=True)] == [True]
    assert len(found(catalogue, "woman")) == 2


@pytest.mark.parametrize("name", ["archive/captions.csv", "elsewhere/captions.xlsx"])
def test_the_export_is_a_dataset_whose_corrections_are_known_as_such(catalogue, archive, run, name):
    edit(catalogue, CAPTIONS["green"], "=Rex swims")
    assert run("index", "--export", name).exit_code == 0
    clips = read_annotations(folder := Path(name).parent).clips
    assert sorted((c.span or (), bool(c.corrected), c.drafted_by) for c in clips) == [
        ((), False, ("plus",)), ((), False, ("plus",)),
        ((0, 10), True, ()), ((10, 20), False, ("plus",)),
    ]  # fmt: skip
    videos = dataset_sources(folder, clips)
    assert {videos[clip.name].resolve() for clip in clips} == set(archive.glob("*.[mwp]*"))
    assert catalogue.import_(name) == 0
    assert "add --overwrite" in run("index", "--export", name).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.mp4,,,a", "has no file gone.mp4"),
        ("archive/film.webm,3,4,a", "no scene"),
        ("archive/clip.mp4,,,b", "row 2 and row 3"),
    ],
)
def test_a_sheet_with_a_bad_row_changes_nothing(catalogue, row, cause):
    Path("s.csv").write_text(f"video,start,end,caption\narchive/clip.mp4,,,Uncle Bob\n{row}")
    with pytest.raises(InputError, match=cause):
        catalogue.import_("s.csv")
    assert strong(catalogue, "bob") == []


def test_a_bad_file_is_named_and_the_others_are_indexed(catalogue, archive, toy, run):
    (archive / "broken.mp4").write_text("no video")
    shutil.copy(toy.videos["blue"], archive)
    result = run("index", archive)
    assert result.exit_code == 1 and "broken.mp4: not a video" in result.stderr
    assert "1 new, 3 unchanged, 1 unreadable" in result.stdout


@pytest.mark.parametrize("command", [["index", "archive", "--model", "none"], ["search", "dog"]])
def test_another_file_is_never_taken_for_a_catalogue(catalogue, run, command):
    with sqlite3.connect(catalogue.path) as later, sqlite3.connect("other") as other:
        later.execute("pragma user_version = 4"), other.execute("create table mine (a)")
    Path("text").write_text("mine" * 99)
    for name, cause in {
        "catalogue.sqlite": "upgrade",
        "other": "not a catalogue",
        "text": "not a database",
    }.items():
        before, result = Path(name).read_bytes(), run(*command, "--catalogue", name)
        assert (result.exit_code, Path(name).read_bytes()) == (1, before) and cause in result.stderr


def test_in_a_browser_names_stay_text_and_a_click_plays_the_scene(catalogue, archive, run):
    awkward = "<img src=x onerror=alert(1)> \"$q' #1"
    (archive / "film.webm").rename(archive / f"{awkward}.webm")
    catalogue.index(archive)
    edit(catalogue, CAPTIONS["blue"], "singer </b><script>x()</script>")
    assert run("search", "singer", "--limit", 1, "--html", "page.html").exit_code == 0
    click = """<script>
    addEventListener("load", () => {
        const sizes = [...document.images].map(image => image.naturalWidth);
        document.querySelector("a").click();
        const video = document.querySelector("video");
        video.muted = true;
        video.onplaying = () => document.title = [sizes, Math.floor(video.currentTime)].join(" ");
        (function wait() { if (document.title == "singer") setTimeout(wait, 1); })();
    })</script>"""
    (page := Path("page.html").absolute()).write_text(page.read_text() + click)
    dom = shown(page, "--virtual-time-budget=6000000", "--autoplay-policy=no-user-gesture-required")
    assert re.search("<title>(.*)</title>", dom)[1] == "48 10"
    assert "&lt;img src=x onerror=alert(1)&gt;" in dom and "&lt;script&gt;x()" in dom


@pytest.mark.parametrize("page", ["page.html", "pages/page.html", "../page.html"])
def test_a_page_holds_no_whole_path_and_not_the_users_name(
    catalogue, archive, run, monkeypatch, page
):
    monkeypatch.setattr(Path, "home", lambda: archive.parent)
    assert (
        run("search", "--like", archive / "photo.png", "--html", page, "--overwrite").exit_code == 0
    )
    text = Path(page).read_text()
    assert archive.parent.name not in text and text.count("<img") == 3
    links = [Path(page).parent / link for link in re.findall('href="([^"#]+)', text)]
    assert len(links) == (0 if page.startswith("..") else 3) and all(map(Path.exists, links))


@pytest.mark.parametrize("missing", [1, 4000, 4096, 9000])
def test_a_catalogue_that_is_cut_short_is_refused(catalogue, missing):
    os.truncate(catalogue.path, catalogue.path.stat().st_size - missing)
    with pytest.raises(InputError, match=r"catalogue\.sqlite: (cut short|.*malformed)"):
        catalogue.search("man")


def test_every_output_shows_which_captions_the_model_doubts(archive, toy, run, monkeypatch):
    doubts = cycle([True, False])
    monkeypatch.setattr("alsonet.plus.consensus.is_doubtful", lambda *_: next(doubts))
    words = "caption", "--model", toy.plus, archive / "clip.mp4", archive / "photo.png"
    result = run(*words)
    assert result.stderr == f"note: {archive}/clip.mp4: the caption is doubtful\n"
    assert result.stdout.count("\t") == 2
    rows = csv.DictReader(run(*words, "--format", "csv").stdout.splitlines())
    assert [row["doubtful"] for row in rows] == ["yes", ""]
    with monkeypatch.context() as patch:
        patch.setattr("alsonet.plus.consensus.is_doubtful", lambda *_: True)
        result = run(*words[:3], archive / "film.webm", "--format", "srt")
        assert "the cues at 0, 10 s are doubtful" in result.stderr
    (catalogue := Catalogue()).index(archive, model=toy.plus)
    assert run("search", "man", "--html", "page.html").stdout.count("\t(doubtful)") == 2
    assert Path("page.html").read_text().count("<mark>doubtful") == 2
    for caption in CAPTIONS.values():
        edit(catalogue, caption, "mine")
    assert not any(hit.is_doubtful for hit in catalogue.search("man"))


def test_the_limit_counts_scenes_and_not_their_ids(catalogue, archive, toy, monkeypatch):
    monkeypatch.setattr("alsonet.catalogue.rows.MAX_SCENES", 5)
    with sqlite3.connect(catalogue.path) as database:
        database.execute("update sqlite_sequence set seq = 99")
    shutil.copy(toy.videos["blue"], archive)
    assert catalogue.index(archive).new == 1
    shutil.copy(toy.videos["green"], archive)
    with pytest.raises(InputError, match="at most 5 scenes"):
        catalogue.index(archive)


def test_a_correction_follows_its_scene_when_the_film_is_trimmed(catalogue, archive):
    edit(catalogue, CAPTIONS["blue"], "Aunt May")
    write_video(
        archive / "film.webm",
        np.concatenate([scene("green", 70), scene("blue", 100), scene("red", 50)]),
    )
    catalogue.index(archive)
    assert (found(catalogue, "may"), len(catalogue)) == ([("film.webm", 7, 17)], 5)


def test_an_old_sheet_corrects_the_clip_that_it_showed_which_may_come_back(catalogue, archive, toy):
    edit(catalogue, "clip.mp4,,,a man is running", "clip.mp4,,,Dave")
    shutil.copy(toy.videos["blue"], archive / "clip.mp4")
    catalogue.index(archive)
    (sheet := Path("captions.csv")).write_text(sheet.read_text().replace("Dave", "David"))
    catalogue.import_(sheet)
    assert [hit.is_absent for hit in strong(catalogue, "david", deleted=True)] == [True]
    catalogue.export("new.csv")
    assert Path("new.csv").read_text().count("clip.mp4") == 2
    shutil.copy(toy.videos["red"], archive / "clip.mp4")
    catalogue.index(archive)
    assert ([hit.is_absent for hit in strong(catalogue, "david")], len(catalogue)) == ([False], 4)


def test_an_export_never_replaces_corrections_that_were_not_imported(catalogue):
    catalogue.export(sheet := Path("s.csv"))
    sheet.write_text(sheet.read_text().replace(CAPTIONS["blue"], "Aunt May"))
    with pytest.raises(InputError, match="that the catalogue lacks"):
        catalogue.export(sheet, overwrite=True)
    catalogue.import_(sheet)
    catalogue.export(sheet, overwrite=True)
    assert "Aunt May" in sheet.read_text()


def test_files_that_swap_their_names_keep_their_scenes(catalogue, archive, monkeypatch):
    monkeypatch.setattr("alsonet.catalogue.indexing.FILES_AT_ONCE", 1)
    edit(catalogue, CAPTIONS["blue"], "Aunt May")
    for old, new in [("film.webm", "x"), ("clip.mp4", "film.webm"), ("x", "clip.mp4")]:
        (archive / old).rename(archive / new)
    assert (catalogue.index(archive).known, len(catalogue)) == (2, 4)
    assert found(catalogue, "dog") + found(catalogue, "may") == [
        ("clip.mp4", 0, 10),
        ("clip.mp4", 10, 20),
    ]

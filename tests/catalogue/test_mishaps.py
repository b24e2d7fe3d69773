"""Whatever happens to a run, the catalogue opens whole, with every edit."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from searching import strong

from alsonet import Catalogue, InputError
from alsonet.catalogue import indexing

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


@pytest.fixture
def edited(catalogue):
    Path("edit.csv").write_text("video,caption\narchive/clip.mp4,Uncle Bob")
    catalogue.import_("edit.csv")
    yield catalogue
    with sqlite3.connect(catalogue.path) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        database.execute("insert into words (words, rank) values ('integrity-check', 1)")
    assert [hit.caption for hit in strong(Catalogue(), "bob")] == ["Uncle Bob"]
    assert len(Catalogue().search("bob")) >= 4


def test_a_kill_in_mid_write(edited):
    Path("more.csv").write_text("video,caption\narchive/clip.mp4,lost " + "word " * 900)
    program = """
import os, alsonet
from alsonet.catalogue import sheets
real = sheets.correct
def correct(database, *more):
    database.execute("pragma cache_size = 1")  # so that the change reaches the file
    real(database, *more)
    database.execute("insert into settings values ('filler', zeroblob(999999))")
    os.kill(os.getpid(), 9)
sheets.correct = correct
alsonet.Catalogue().import_("more.csv")"""
    size = edited.path.stat().st_size
    assert (
        subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT).returncode
        == -signal.SIGKILL
    )
    assert edited.path.stat().st_size > size and strong(edited, "lost") == []
    assert edited.index("archive").unchanged == 3


def test_a_stop_while_indexing_loses_only_the_batch_in_hand(edited, archive, toy, monkeypatch):
    for name in ("blue", "green"):
        shutil.copy(toy.videos[name], archive)
    real, calls = indexing.place_file, iter([True])
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(indexing, "BATCH", 1)
        patch.setattr(indexing, "place_file", lambda *given: next(calls) and real(*given))
        edited.index(archive)
    report = edited.index(archive)
    assert (report.new, report.unchanged, len(edited.search("x"))) == (1, 4, 6)


def test_a_full_disk(edited, archive):
    for number in range(300):
        shutil.copy(archive / "clip.mp4", archive / f"{'long name ' * 9}{number}.mp4")
    program = f"""
import resource, signal
from alsonet.cli import app
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, ({edited.path.stat().st_size},) * 2)
app(["index", "archive"])"""
    result = subprocess.run(
        [sys.executable, "-c", program], env=ENVIRONMENT, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "catalogue.sqlite: " in result.stderr and "full" in result.stderr
    assert edited.index(archive).known == 300


@pytest.mark.parametrize("leaves_its_folder", [False, True])
def test_an_unplugged_disk(edited, archive, run, leaves_its_folder):
    archive.rename("away")
    if leaves_its_folder:
        archive.mkdir()
    assert "3 absent" in run("index", archive).stdout
    assert run("search", "bob", "--limit", 1, "--html", "page.html").stdout.endswith(
        "Uncle Bob\tno date\t(absent)\n"
    )
    Path("away").rename(archive)
    assert (edited.index(archive).unchanged, edited.search("bob")[0].is_absent) == (3, False)


def test_a_second_writer_is_refused_while_a_search_works(edited, archive, toy, monkeypatch):
    shutil.copy(toy.videos["blue"], archive)
    real, seen = indexing.place_file, []

    def meanwhile(*given):
        real(*given)
        command = [sys.executable, "-m", "alsonet", "index", "archive"]
        seen.append(subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True).stderr)
        with pytest.raises(InputError, match="another run"):
            Catalogue().import_("edit.csv")
        seen.append(len(strong(Catalogue(), "woman")))

    monkeypatch.setattr(indexing, "place_file", meanwhile)
    edited.index(archive)
    assert "another run of alsonet is writing it" in seen[0]
    assert (seen[1], len(strong(edited, "woman"))) == (1, 2)

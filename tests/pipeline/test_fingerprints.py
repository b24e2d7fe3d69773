"""Any change to a dataset's files reaches DVC, through links too."""

import json
import os
import shutil

import pytest

from alsonet.build.fingerprints import update_fingerprints


@pytest.fixture
def data(tmp_path):
    """Its `videos` is a link to a folder, which holds a link to another."""
    for name in ("data", "disk", "other-disk"):
        (tmp_path / name).mkdir()
    (tmp_path / "data/videos").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/more").symlink_to(tmp_path / "other-disk")
    for name in ("captions.csv", "videos/a.mp4", "videos/more/b.mp4"):
        (tmp_path / "data" / name).write_text("old")
    return tmp_path / "data"


def fingerprints(data):
    update_fingerprints(data, data.parent / "fingerprints.json")
    return json.loads((data.parent / "fingerprints.json").read_text())


@pytest.mark.parametrize(
    "name", ["captions.csv", "videos/a.mp4", "videos/more/c.mp4", os.fsdecode(b"videos/\xe9.mp4")]
)
def test_a_changed_or_new_file_is_seen_and_so_is_its_removal(data, name):
    before = fingerprints(data)
    (data / name).write_text("newer")
    changed = fingerprints(data)
    assert len(changed.items() - before.items()) == 1
    (data / name).unlink()
    assert len(fingerprints(data)) == len(changed) - 1


def test_times_hidden_files_loops_and_dead_links_change_nothing(data):
    before = fingerprints(data)
    os.utime(data / "videos/a.mp4", (1, 1))
    (data / ".DS_Store").write_text("x")
    (data / "videos/loop").symlink_to(data)
    (data / "videos/dead.mp4").symlink_to(data / "nowhere")
    assert fingerprints(data) == before
    assert list(before) == ["captions.csv", "videos/a.mp4", "videos/more/b.mp4"]


def test_an_unchanged_file_is_not_read_again(data, monkeypatch):
    before = fingerprints(data)
    monkeypatch.setattr("hashlib.file_digest", None)
    assert fingerprints(data) == before


def test_absent_videos_keep_their_hashes_and_are_mentioned(data, capsys):
    before = fingerprints(data)
    (data / "videos").unlink()
    assert fingerprints(data) == before
    assert f"{data / 'videos'} is absent" in capsys.readouterr().out
    shutil.rmtree(data)
    assert fingerprints(data) == before


def test_the_hidden_mark_of_subtitles_counts(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "film.srt").write_text("1")
    update_fingerprints(data, output := tmp_path / "fingerprints.json")
    before = output.read_text()
    (data / ".film.srt.drafted_by").write_text("a model")
    update_fingerprints(data, output)
    assert output.read_text() != before


def test_a_file_that_the_sheet_names_outside_the_dataset_is_watched_too(data):
    (video := data.parent / "elsewhere.mp4").write_text("old")
    (data / "captions.csv").write_text(f"video,caption\n{video},a cat\n")
    before = fingerprints(data)
    video.write_text("newer")
    assert (changed := fingerprints(data)) != before and str(data.parent) not in str(changed)
    video.unlink()
    assert fingerprints(data) == changed

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from alsonet.common.caching import file_hashes
from alsonet.common.files import MACHINE, atomic, decode_text, write_text

WORDS = ["a", "skier", "turns", "30°", "café", "½", "£5", "naïve", "“hi”", "±2", "Zoë", "€", "µm"]


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7), min_size=1, max_size=30),
    st.sampled_from(["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
)
def test_text_is_read_as_it_was_saved(rows, encoding):
    text = "video,caption\r\n" + "".join(f"v{n}.mp4,{' '.join(r)}\r\n" for n, r in enumerate(rows))
    assert decode_text(text.encode(encoding), Path("captions.csv")) == text


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1), st.integers(0, 300))
@example("测试视频", 300)
def test_valid_utf8_is_always_read_as_utf8(name, rows):
    english = (f"c{n}.mp4,a man is slicing {n} onions in a kitchen\n" for n in range(rows))
    text = f"video,caption\n{name}.mp4,a dog runs\n" + "".join(english)
    assert decode_text(text.encode(), Path("captions.csv")) == text


def test_only_a_dead_process_scratch_file_of_the_same_name_is_removed(tmp_path):
    dead = subprocess.Popen(["true"])
    dead.wait()
    alive, ended = f"{os.getppid()}-{MACHINE}.partial", f"{dead.pid}-{MACHINE}.partial"
    elsewhere = f".a.txt.{dead.pid}-others.partial"  # another machine's process may be alive
    kept = [f".a.txt.{alive}", f".b.txt.{ended}", "a.txt.partial", elsewhere]
    (old := tmp_path / ".a.txt.1-others.partial").touch()
    os.utime(old, (0, 0))
    for name in [*kept, f".a.txt.{ended}"]:
        (tmp_path / name).touch()
    write_text(tmp_path / "a.txt", "new")
    assert {path.name for path in tmp_path.iterdir()} == {*kept, "a.txt"}


WRITERS = {
    "features": """
from alsonet.store.features import Recipe, write_features
recipes = {"s": Recipe(backbone=None, rows=1)}
write = lambda: write_features(path, ["a"], recipes, lambda *_: big)""",
    "cache": """
from alsonet.features.computed import save_vectors
write = lambda: save_vectors(path, big)""",
    "resuming": """
import torch
from unittest.mock import Mock
from alsonet.training.loop import Achieved, _save
part = Mock(state_dict=lambda: torch.from_numpy(big))
trainer = Mock(objective=part, optimizer=part, accelerator=Mock(scaler=None))
write = lambda: _save(trainer, Achieved(), path)""",
}


@pytest.mark.parametrize("writer", WRITERS)
def test_running_out_of_room_gives_one_line_and_keeps_the_old_file(tmp_path, writer, warm):
    (path := tmp_path / "out").write_text("old")
    program = f"""
import resource, sys, pathlib, numpy
from alsonet.common.errors import one_line_errors
path, big = pathlib.Path(sys.argv[1]), numpy.ones((900, 900)){WRITERS[writer]}
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
with one_line_errors():
    write()"""
    result = subprocess.run([*warm, "-c", program, path], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"error: {path}: File too large\n")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_the_link_to_it(tmp_path, mode):
    (real := tmp_path / "real.csv").write_text("old")
    real.chmod(mode)
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", mode)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("stop", ["raise KeyboardInterrupt", "os._exit(1)"])
@pytest.mark.parametrize("step", range(4))
def test_a_stop_at_any_step_of_replacing_a_folder_leaves_one_version_whole(tmp_path, stop, step):
    (folder := tmp_path / "model").mkdir()
    for name in "ab":
        (folder / name).write_text("old")
    program = f"""
import os, pathlib, sys
from alsonet.common.files import atomic
steps = iter(range(99))
def watch(event, _):
    if event in ("os.rename", "os.remove") and next(steps) == {step}:
        {stop}
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.mkdir()
    for name in "ab":
        (scratch / name).write_text("new")
    sys.addaudithook(watch)"""
    assert subprocess.run([sys.executable, "-c", program, folder], capture_output=True).returncode
    if "exit" in stop:  # only the next run can mend that
        with pytest.raises(ZeroDivisionError), atomic(folder):
            raise ZeroDivisionError
    assert [file.read_text() for file in folder.iterdir()] in (["old"] * 2, ["new"] * 2)


def test_a_file_is_hashed_again_only_if_it_has_changed_or_could_not_be_read(tmp_path):
    def length(path):
        read.append(path.name)
        if path.name == "bad":
            raise OSError
        return str(len(path.read_text()))

    read, files = [], [tmp_path / name for name in ("a", "b", "bad")]
    for file in files:
        file.write_text("1")
    file_hashes([*files, tmp_path / "gone"], length)
    files[1].write_text("12")
    assert file_hashes(reversed(files), length) == {files[0]: "1", files[1]: "2"}
    assert read == ["a", "b", "bad", "bad", "b"]

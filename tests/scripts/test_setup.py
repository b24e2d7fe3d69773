"""Set-up on a machine that lacks things. The programs that it calls are stand-ins."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import setup_environment


@pytest.fixture
def program(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def add(name, script=""):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return add


@pytest.mark.parametrize(("present", "line"), [([], "git init"), (["git"], "install")])
def test_it_stops_at_once_with_the_line_to_run(program, present, line):
    for name in present:
        program(name)
    result = subprocess.run([sys.executable, setup_environment.__file__], capture_output=True)
    assert result.returncode == 1
    assert result.stderr.count(b"\n") == 1
    assert line in result.stderr.decode().split("again:")[1]
    assert not Path(".venv").exists()


def test_java_comes_from_conda_forge_or_else_from_debian(program, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    Path(".venv/bin").mkdir(parents=True)
    program("apt-get", 'echo "$@" >> apt.log')
    setup_environment.install_java()
    assert Path("apt.log").read_text() == "update\ninstall -y default-jre-headless\n"
    program("micromamba", 'echo "$@" > conda.log')
    setup_environment.install_java()
    assert "--override-channels -c conda-forge openjdk" in Path("conda.log").read_text()
    assert Path(".venv/bin/java").resolve() == Path(".venv/java/bin/java").resolve()


def test_another_build_of_the_pinned_torch_can_be_chosen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TORCH_INDEX", raising=False)
    Path("requirements.txt").write_text("pytorch-x==1\ntorch==2.5.0\n")
    assert setup_environment.chosen_torch() == []
    monkeypatch.setenv("TORCH_INDEX", "file:///wheels")
    expected = ["--force-reinstall", "--index-url", "file:///wheels", "torch==2.5.0"]
    assert setup_environment.chosen_torch() == [expected]

"""A copy of the repository with tiny settings, driven through the shell as a user would."""

import copy
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from alsonet.common.records import merge
from alsonet.data.tagging import find_spacy_model
from alsonet.evaluation.java import WHOLE_TABLE, find_java

ROOT = Path(__file__).parents[2]
COPIED = ["alsonet", "stages", "scripts", "plots/templates", ".dvc/config", ".dvc/.gitignore"]
COPIED += [
    "ours/dvc.yaml",
    "dvc.yaml",
    "Makefile",
    "pyproject.toml",
    "requirements.txt",
    ".gitignore",
    ".dvcignore",
]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
TINY = {
    "generate": {"train_clips": 24, "val_clips": 4, "test_clips": 12, "captions_per_clip": 4},
    "extract": {"image_size": None, "rows": 4},
    "network": {"width": 16, "feed_forward": 32, "heads": 2, "frames": 4},
    "train": {"epochs": 3, "min_epoch_steps": 1, "batch_size": 16, "learning_rate": 0.02},
    "decode": {"candidates": 6, "alpha": 1.0},
    "lessons": {"captions": 20, "inputs": 100},
    "distil": {"network": {"width": 12}, "topics": 4, "epochs": 1, "epoch_steps": 10},
}
TINY_PARAGRAPHS = {
    "generate": {"train_videos": 8, "val_videos": 3, "test_videos": 4},
    "extract": {"image_size": None, "snippets": 4},
    "network": {"width": 16, "heads": 2, "layers": 1},
    "train": {"epochs": 2, "batch_size": 4},
}


@contextmanager
def warm_python():
    """A folder whose `python` and `dvc` run through `warm.py`, and whose scoring starts quickly."""
    warm = Path(__file__).with_name("warm.py")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        ask = f"exec {sys.executable} -S {warm} {folder}/socket"
        scripts = {
            "python": f'[ "$1" = -u ] && shift\n[ "$1" = -m ] && {ask} "$@"\nexec {sys.executable}',
            "dvc": f"{ask} -m dvc",
        }
        if java := find_java():
            scripts["java"] = f"exec {java} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        for name, script in scripts.items():
            Path(folder, name).write_text(f'#!/bin/sh\n{script} "$@"\n')
            Path(folder, name).chmod(0o755)
        shutil.copy(warm.with_name("quick_yaml.py"), Path(folder, "sitecustomize.py"))
        link_scorers_without_paraphrases(Path(folder, "pycocoevalcap"))
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each stage compiles our code again
        command = [sys.executable, warm, "serve", f"{folder}/socket", find_spacy_model()]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield folder
            finally:
                server.kill()


def link_scorers_without_paraphrases(folder):
    """Reading METEOR's table takes ten seconds for each set of references."""
    shutil.copytree(installed := WHOLE_TABLE.parents[2], folder, copy_function=os.symlink)
    (table := folder / WHOLE_TABLE.relative_to(installed)).unlink()
    table.write_bytes(gzip.compress(b""))


class Project:
    def __init__(self, folder, image_model, python_folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": os.pathsep.join(
                [python_folder, str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            **ONE_THREAD,
            "PYTHONPATH": python_folder,
            "MAKEFLAGS": "--no-print-directory",
        }
        for name in COPIED:
            (folder / name).parent.mkdir(exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        self.set_up()
        params = yaml.safe_load((ROOT / "params.yaml").read_text())
        tiny = merge(TINY, {"extract": {"appearance": str(image_model)}})
        stories = merge(TINY_PARAGRAPHS, {"extract": {"appearance": str(image_model)}})
        self.write_params(
            merge(params, {"dataset": {"sample": tiny, "sample-paragraphs": stories}})
        )
        self.run("git init -q && git config user.name test && git config user.email t@example.org")
        self.commit()

    def set_up(self):
        (self.folder / ".venv/bin").mkdir(parents=True)
        (self.folder / ".venv/bin/activate").touch()  # the tests' own environment stands in
        (self.folder / ".venv/.ready").touch()

    def clone(self, folder):
        other = copy.copy(self)
        other.folder = folder
        self.run(f"git clone -q . {folder}")
        other.set_up()
        return other

    def run(self, command, check=True):
        result = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert not (check and result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
        return result

    def commit(self):
        self.run("git add -A && git commit -q --allow-empty --no-gpg-sign -m results")

    def read(self, path):
        return json.loads((self.folder / path).read_text())

    def outdated(self, file=""):
        """The kinds of stage that `dvc status` lists."""
        names = json.loads(self.run(f"dvc status --json {file}").stdout)
        kinds = {name.split(":")[-1].split("@")[0] for name in names}
        return kinds - {"fingerprint", "paragraph_fingerprint", "scores"}

    def edit(self, path):
        with (self.folder / path).open("a") as file:
            file.write("# changed\n")

    def write_params(self, params):
        (self.folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def change_params(self, changes):
        self.write_params(merge(yaml.safe_load((self.folder / "params.yaml").read_text()), changes))


def stages_run(result):
    """Besides those that always run."""
    names = re.findall(r"Running stage '(?:ours/dvc.yaml:)?([^']+)'", result.stdout + result.stderr)
    return {name for name in names if "fingerprint@" not in name and name != "scores"}

"""A copy of the repository with tiny settings, driven through the shell as a user would."""

import copy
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

ROOT = Path(__file__).parents[2]
COPIED = ["alsonet", "stages", "scripts", "plots/templates", ".dvc/config", ".dvc/.gitignore"]
COPIED += ["dvc.yaml", "Makefile", "pyproject.toml", "requirements.txt", ".gitignore", ".dvcignore"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
TINY = {
    "generate": {"train_clips": 24, "val_clips": 4, "test_clips": 12, "captions_per_clip": 4},
    "extract": {"image_size": None, "rows": 4},
    "network": {"width": 16, "feed_forward": 32, "heads": 2, "frames": 4},
    "train": {"epochs": 3, "min_epoch_steps": 1, "batch_size": 16, "learning_rate": 0.02},
}
TINY_PARAGRAPHS = {
    "generate": {"train_videos": 8, "val_videos": 3, "test_videos": 4},
    "extract": {"image_size": None, "snippets": 4},
    "network": {"width": 16, "heads": 2, "layers": 1},
    "train": {"epochs": 2, "batch_size": 4},
}


@contextmanager
def warm_python():
    """A folder whose `python` runs our stages and scripts through `warm.py`."""
    warm = Path(__file__).with_name("warm.py")
    ask = f"{sys.executable} -S {warm}"
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        Path(folder, "python").write_text(
            f'#!/bin/sh\n[ "$1" = -m ] && [ -z "$COLD" ] && exec {ask} {folder}/socket "$@"\n'
            f'exec {sys.executable} "$@"\n'
        )
        Path(folder, "python").chmod(0o755)
        shutil.copy(warm.with_name("quick_lock.py"), Path(folder, "sitecustomize.py"))
        command = f"exec {sys.executable} {warm} serve {folder}/socket"
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": folder}
        with subprocess.Popen(
            command, shell=True, env=environment, stdout=subprocess.PIPE
        ) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield folder
            finally:
                server.kill()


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

    def outdated(self):
        """The kinds of stage that `dvc status` lists."""
        names = json.loads(self.run("dvc status --json").stdout)
        return {name.split("@")[0] for name in names} - {"fingerprint", "paragraph_fingerprint"}

    def edit(self, path):
        with (self.folder / path).open("a") as file:
            file.write("# changed\n")

    def write_params(self, params):
        (self.folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def change_params(self, changes):
        self.write_params(merge(yaml.safe_load((self.folder / "params.yaml").read_text()), changes))


def stages_run(result):
    """Besides the `fingerprint` stages, which always run."""
    names = re.findall(r"Running stage '([^']+)'", result.stdout + result.stderr)
    return {name for name in names if "fingerprint@" not in name}

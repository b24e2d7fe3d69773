"""A copy of the repository with tiny settings, driven through the shell as a user would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from alsonet.experiments.params import merge

ROOT = Path(__file__).parents[1]
COPIED = ["alsonet", "stages", "scripts", "plots/templates", ".dvc/config", ".dvc/.gitignore"]
COPIED += ["dvc.yaml", "Makefile", "pyproject.toml", "requirements.txt", ".gitignore", ".dvcignore"]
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


class Project:
    def __init__(self, folder, image_model):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OMP_NUM_THREADS": "1",
            "MAKEFLAGS": "--no-print-directory",
        }
        for name in COPIED:
            (folder / name).parent.mkdir(exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        (folder / ".venv/bin").mkdir(parents=True)
        (folder / ".venv/bin/activate").touch()  # the tests' own environment stands in
        (folder / ".venv/.ready").touch()
        params = yaml.safe_load((ROOT / "params.yaml").read_text())
        tiny = merge(TINY, {"extract": {"appearance": str(image_model)}})
        stories = merge(TINY_PARAGRAPHS, {"extract": {"appearance": str(image_model)}})
        self.write_params(
            merge(params, {"dataset": {"sample": tiny, "sample-paragraphs": stories}})
        )
        self.run("git init -q && git config user.name test && git config user.email t@example.org")
        self.commit()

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

    def write_params(self, params):
        (self.folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def change_params(self, changes):
        self.write_params(merge(yaml.safe_load((self.folder / "params.yaml").read_text()), changes))


def stages_run(result):
    return set(re.findall(r"Running stage '([^']+)'", result.stdout + result.stderr))

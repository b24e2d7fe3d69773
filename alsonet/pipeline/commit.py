"""What the last commit holds, beside which an experiment is read."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from alsonet.common.records import parse_yaml
from alsonet.pipeline.paths import PARAMS, read_yaml


def commit_name() -> str | None:
    return (_git("rev-parse", "--short", "HEAD") or "").strip() or None


def committed(path: Path) -> str | None:
    return _git("show", f"HEAD:./{path.as_posix()}")


def changed_settings(dataset: str) -> list[str]:
    """Each in words. The sections of other datasets are left out."""
    before = dict(_leaves(parse_yaml(committed(PARAMS) or "{}", str(PARAMS))))
    now = dict(_leaves(read_yaml()))
    return [
        f"{'.'.join(key)} is {now.get(key, 'unset')}, and was {before.get(key, 'unset')}"
        for key in (now | before if before else ())
        if now.get(key) != before.get(key) and (key[0] != "dataset" or key[1:2] == (dataset,))
    ]


def _leaves(tree: object, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _leaves(branch, (*keys, str(key)))
    elif tree is not None:
        yield keys, tree


def _git(*words: str) -> str | None:
    result = subprocess.run(["git", *words], capture_output=True, encoding="utf-8")
    return None if result.returncode else result.stdout

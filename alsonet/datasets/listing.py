"""Find a dataset's files, whatever their letter case."""

import os
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.names import clip_name


def files_named(folder: Path, *patterns: str) -> list[Path]:
    """The visible entries of `folder`, which may be absent, that match a pattern."""
    return [
        path
        for path in (sorted(folder.iterdir()) if folder.is_dir() else ())
        if not path.name.startswith(".")
        and any(fnmatchcase(path.name.lower(), pattern.lower()) for pattern in patterns)
    ]


def only_one(paths: Sequence[Path]) -> Path | None:
    if len(paths) > 1:
        first, second, *_ = paths
        raise InputError(f"{first.parent}: holds both {first.name} and {second.name}; keep one")
    return paths[0] if paths else None


def files_under(folder: Path, suffixes: Collection[str] | None = None) -> Iterator[Path]:
    """The visible files at any depth of `folder`, which may be absent; or those with a suffix."""
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        unseen = (name for name in folders if Path(parent, name).resolve() not in visited)
        folders[:] = sorted(name for name in unseen if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if suffixes is None or path.suffix.lower() in suffixes)


def files_by_clip(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in files_under(folder, suffixes):
        if (first := files.setdefault(clip_name(path.stem), path)) != path:
            raise InputError(f"{path}: {first.relative_to(folder)} is the same clip; keep one")
    return files

"""What lies in a dataset's folder."""

from collections.abc import Collection
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Clip
from alsonet.datasets.msvd import read_msvd
from alsonet.datasets.names import clip_name


def read_clips(folder: Path) -> list[Clip]:
    """Every annotated clip, whether or not it has a video or features."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such dataset folder")
    return read_msvd(folder)


def files_by_clip(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The files of `folder`, which may be absent, that end in one of `suffixes`."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix.lower() not in suffixes or path.name.startswith("."):
            continue
        if (first := files.setdefault(clip_name(path.stem), path)) != path:
            raise InputError(f"{path}: {first.name} is the same clip; keep one")
    return files

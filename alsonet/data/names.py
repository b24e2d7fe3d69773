"""Find a dataset's files, and give a clip one name, however a sheet or a disk spells it."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

from alsonet.common.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".flv", ".ogv", ".wmv"}
    | {".m2ts", ".m2t", ".vob", ".asf", ".f4v", ".3g2", ".qt", ".divx"}
    | {".mxf", ".dv", ".mod", ".tod", ".insv", ".h264", ".264", ".h265", ".265", ".hevc"}
    | {".m2v", ".mpe", ".rm", ".rmvb", ".ogm", ".y4m"}
)
SUBTITLE_SUFFIXES = frozenset({".vtt", ".srt"})
# The bins, snapshots and thumbnails of storage boxes, operating systems and cameras.
HOUSEKEEPING = re.compile(
    r"@(eaDir|__thumb|Recycle|Recently-Snapshot|SynoResource|sharebin|sharesnap|tmp|Transcode)"
    r"|#(recycle|snapshot)|~snapshot|\$RECYCLE\.BIN|RECYCLER|System Volume Information|FOUND\.\d{3}"
    r"|lost\+found|__MACOSX|Network Trash Folder|Temporary Items|THMBNL|AVCHDTN|.*\.lrdata",
    re.IGNORECASE,
)
NUMBERED_ID = re.compile(r"vid(eo)?\d+", re.IGNORECASE)
# What a spreadsheet makes of a text that begins with - or =; and of an id that is a long number.
FORMULA_ERROR = re.compile(r"#[A-ZÀ-Þ¿¡/0]+[?!]|#N/A|Err:\d+")
DAMAGED_ID = re.compile(rf"{FORMULA_ERROR.pattern}|=.*|\d[.,]\d+E\+\d+")


def composed(name: str) -> str:
    """With accents composed, which a Mac may not do."""
    return unicodedata.normalize("NFC", name)


def clip_name(text: str) -> str:
    """Without a video's folder and extension, and `composed`.

    `VID1` is `vid1`. Other names keep their case, which tells YouTube's ids apart.
    """
    name = composed(text)
    if "." in name and (path := PureWindowsPath(name)).suffix.lower() in VIDEO_SUFFIXES:
        name = path.stem  # a Windows path splits at both kinds of slash
    return name.lower() if NUMBERED_ID.fullmatch(name) else name


def path_parts(text: str) -> tuple[str, ...]:
    """Its folders, and then its `clip_name`."""
    parts = PureWindowsPath(composed(text)).parts  # at both kinds of slash
    return (*parts[:-1], *map(clip_name, parts[-1:]))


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


def files_under(
    folder: Path,
    suffixes: Collection[str] | None = None,
    on_unreadable: Callable[[InputError], object] | None = None,
) -> Iterator[Path]:
    """The visible files at any depth of `folder`, which may be absent; or those with a suffix.

    A folder that cannot be read is an error, unless `on_unreadable` takes it.
    """
    visited, waiting = set(), [(folder, os.path.realpath(folder))]
    while waiting:  # `os.walk` recurses, and so fails in deep folders
        parent, real = waiting.pop()
        visited.add(real)
        try:
            with os.scandir(parent) as listing:
                entries = sorted((e for e in listing if e.name[0] != "."), key=lambda e: e.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            unreadable = InputError(f"{parent}: the folder cannot be read ({error.strerror})")
            if on_unreadable is None:
                raise unreadable from None
            on_unreadable(unreadable)
            continue
        folders = []
        for entry in entries:
            path, is_link = parent / entry.name, entry.is_symlink()
            if os.path.isdir(path) if is_link else entry.is_dir():  # noqa: PTH112, as it never raises
                inner = os.path.realpath(path) if is_link else f"{real}{os.sep}{entry.name}"
                if inner not in visited and not HOUSEKEEPING.fullmatch(entry.name):
                    folders.append((path, inner))
            elif suffixes is None or path.suffix.lower() in suffixes:
                yield path
        waiting += reversed(folders)


def files_by_clip(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in files_under(folder, suffixes):
        if (first := files.setdefault(clip_name(path.stem), path)) != path:
            raise InputError(f"{path}: {first.relative_to(folder)} is the same clip; keep one")
    return files

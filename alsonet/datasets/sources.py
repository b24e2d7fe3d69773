"""Find clips on disk: videos, folders of numbered frames, and single pictures."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path, PureWindowsPath

from alsonet.common.errors import InputError
from alsonet.common.pictures import PICTURE_SUFFIXES, numbered_frames
from alsonet.datasets.clip import Clip
from alsonet.datasets.listing import files_by_clip, files_under
from alsonet.datasets.names import VIDEO_SUFFIXES, clip_name


def clips_under(folder: Path) -> list[Path]:
    """Its videos at any depth. Pictures count only if it has none: else they are thumbnails."""
    return list(files_under(folder, VIDEO_SUFFIXES)) or list(_still_clips(folder))


def dataset_sources(folder: Path, clips: Iterable[Clip]) -> dict[str, Path]:
    """Each clip of a dataset's `videos` folder, by name.

    The captions decide whether numbered pictures are one clip or many, by what they name.
    """
    videos = files_by_clip(folder, VIDEO_SUFFIXES)
    lacking = [clip for clip in clips if not videos.keys() & clip.names]
    pictures = list(files_under(folder, PICTURE_SUFFIXES)) if lacking else []
    folders = {picture.parent for picture in pictures} - {folder}
    named = _match([n for c in lacking for n in c.names], [(f.name, f) for f in folders], folder)
    taken = set(named.values())
    named |= _match(
        [clip.name for clip in lacking if not named.keys() & clip.names],
        [(name, p) for p in pictures if p.parent not in taken for name in (p.name, p.stem)],
        folder,
    )
    if videos:
        return videos | named
    claimed = taken | {*named.values(), *(p.parent for p in named.values() if p.is_file())}
    stills = _still_clips(folder)
    others = (p for p in stills if p != folder and p not in claimed and p.parent not in taken)
    return {clip_name(p.name if p.is_dir() else p.stem): p for p in others} | named


def _still_clips(folder: Path) -> Iterator[Path]:
    for parent, pictures in groupby(files_under(folder, PICTURE_SUFFIXES), lambda p: p.parent):
        yield from [parent] if numbered_frames(parent) else pictures


def _match(names: list[str], spellings: list[tuple[str, Path]], root: Path) -> dict[str, Path]:
    """A name ends in a path's spelling, after as many of its folders as tell it from others."""
    by_spelling: dict[str, list[Path]] = {}
    for spelling, path in spellings:
        by_spelling.setdefault(_spelt(spelling), []).append(path)
    found = {}
    for name in names:
        *parents, last = _parts(name) or ("",)
        paths = sorted(by_spelling.get(last, []))
        if len(paths) > 1 and parents:
            paths = [p for p in paths if list(_parts(str(p))[-1 - len(parents) : -1]) == parents]
        if len(paths) > 1:
            raise InputError(
                f"{paths[1]}: the clip '{name}' could also be {paths[0].relative_to(root)};"
                " give its folder and extension in the captions"
            )
        if paths:
            found[name] = paths[0]
    return found


def _parts(name: str) -> tuple[str, ...]:
    parts = PureWindowsPath(unicodedata.normalize("NFC", name)).parts  # at both kinds of slash
    return (*parts[:-1], *map(_spelt, parts[-1:]))


def _spelt(name: str) -> str:
    """A clip's name, with a picture's extension in lower case."""
    stem, dot, suffix = clip_name(name).rpartition(".")
    return stem + dot + (suffix.lower() if f".{suffix.lower()}" in PICTURE_SUFFIXES else suffix)

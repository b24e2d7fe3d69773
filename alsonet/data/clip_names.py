"""Give a clip one name, however a sheet or a disk spells its id. Nothing here reads a disk.

`name_matching.py` then finds the file that a name stands for.
"""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from alsonet.video.pictures import PICTURE_SUFFIXES

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".flv", ".ogv", ".wmv"}
    | {".m2ts", ".m2t", ".vob", ".asf", ".f4v", ".3g2", ".qt", ".divx"}
    | {".mxf", ".dv", ".mod", ".tod", ".insv", ".h264", ".264", ".h265", ".265", ".hevc"}
    | {".m2v", ".mpe", ".rm", ".rmvb", ".ogm", ".y4m"}
)
NUMBERED_ID = re.compile(r"vid(eo)?\d+", re.IGNORECASE)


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


def clip_path(key: str) -> str:
    """Its `path_parts`, joined by slashes."""
    return "/".join(path_parts(key))


def composed(name: str) -> str:
    """With accents composed, which a Mac may not do."""
    return unicodedata.normalize("NFC", name)


def video_suffix(key: str) -> str:
    suffix = key[key.rfind(".") :].lower()
    return suffix if suffix in VIDEO_SUFFIXES else ""


def names_apart(keys: Iterable[str]) -> dict[str, str]:
    """Each id's clip. Its name keeps its folders only if another clip has the same bare name.

    An id that is the end of another, as `a.mp4` is of `videos/a.mp4`, is the same clip. But
    `a.mp4` and `a.mov` are two, and keep their extensions.
    """
    spellings: dict[str, dict[str, tuple[str, ...]]] = {}
    for key in dict.fromkeys(keys):
        spellings.setdefault(clip_name(key), {})[key] = path_parts(key)
    names: dict[str, str] = {}
    for bare, parts in spellings.items():
        longest, suffixes = max(parts.values(), key=len), dict[tuple[str, ...], set[str]]()
        for key, own in parts.items():
            suffixes.setdefault(own, set()).update(filter(None, [video_suffix(key)]))
        is_one = all(_shared_end(own, longest) == len(own) for own in parts.values())
        for key, own in parts.items():
            suffix = video_suffix(key) if len(suffixes[own]) > 1 else ""
            names[key] = bare if is_one and not suffix else "/".join(own) + suffix
    return names


def ids_by_clip(keys: Iterable[str]) -> dict[str, list[str]]:
    """The ids that spell each clip's name."""
    ids: dict[str, list[str]] = {}
    for key, name in names_apart(keys).items():
        ids.setdefault(name, []).append(key)
    return ids


def _shared_end(parts: Sequence[str], others: Sequence[str]) -> int:
    pairs = zip(reversed(parts), reversed(others), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def known_name(key: str, known: Container[str]) -> str | None:
    """The longest end of a path that is a known clip's name."""
    *folders, last = path_parts(key) or ("",)
    lasts = [last, Path(last).stem] if Path(last).suffix.lower() in PICTURE_SUFFIXES else [last]
    ends = ("/".join([*folders[n:], each]) for each in lasts for n in range(len(folders) + 1))
    return next((name for name in (key, *ends) if name in known), None)


def has_name(video: Path, known: Container[str]) -> bool:
    """Whether an end of its whole path is among the `clip_path`s that are known."""
    return known_name(str(video.absolute()), known) is not None

"""Which file an id means, also among namesakes such as `cats/001.mp4` and `dogs/001.mp4`."""

import os
from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.data.names import VIDEO_SUFFIXES, clip_name, composed, path_parts
from alsonet.video.pictures import PICTURE_SUFFIXES

VIDEOS, CLIP_SUFFIXES = "videos", VIDEO_SUFFIXES | PICTURE_SUFFIXES

Parts = tuple[str, ...]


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
            suffixes.setdefault(own, set()).update(filter(None, [_video_suffix(key)]))
        is_one = all(_shared_end(own, longest) == len(own) for own in parts.values())
        for key, own in parts.items():
            suffix = _video_suffix(key) if len(suffixes[own]) > 1 else ""
            names[key] = bare if is_one and not suffix else "/".join(own) + suffix
    return names


def _video_suffix(key: str) -> str:
    suffix = key[key.rfind(".") :].lower()
    return suffix if suffix in VIDEO_SUFFIXES else ""


def known_name(key: str, known: Container[str]) -> str | None:
    """The longest end of a path that is a known clip's name."""
    *folders, last = path_parts(key) or ("",)
    lasts = [last, Path(last).stem] if Path(last).suffix.lower() in PICTURE_SUFFIXES else [last]
    ends = ("/".join([*folders[n:], each]) for each in lasts for n in range(len(folders) + 1))
    return next((name for name in (key, *ends) if name in known), None)


class PathIndex:
    """Finds the path that an id means, in a time that does not grow with their number."""

    def __init__(self, paths: Iterable[Path], folder: Path, dataset: Path, is_exact: bool) -> None:
        """`paths` lie below `folder`, which is the dataset's own or its `videos`.

        `is_exact` says that the ids' folders start here, so that none may be left out or added.
        """
        self._is_exact = is_exact
        self._folder, self._dataset, top = folder, dataset, _parts(f"{folder.absolute()}/x")[:-1]
        self._by_end: dict[Parts, list[Path]] = {}
        self._below: dict[Parts, list[Path]] = {}  # by its whole path below `folder`
        for path in paths:
            *folders, name = _parts(path.relative_to(folder).as_posix())
            for last in {
                name,
                _spelt(path.stem if path.suffix.lower() in CLIP_SUFFIXES else path.name),
            }:
                self._below.setdefault((*folders, last), []).append(path)
                for end in _ends_of((*top, *folders, last)):
                    self._by_end.setdefault(end, []).append(path)

    def meant(self, key: str) -> Path | None:
        """The one whose folders agree with those of the id, as far as both go."""
        wanted = _parts(key)
        found = self._by_end.get(wanted, [])
        if key.startswith("./") or (self._is_exact and len(wanted) > 1):
            found = [
                path for path in found if len(path.relative_to(self._folder).parts) <= len(wanted)
            ]
        if not found and len(wanted) > 1:
            found = next(filter(None, map(self._below.get, self._ends_to_try(key, wanted))), [])
        if _video_suffix(key):  # a missing video's poster does not stand for it
            found = [path for path in found if path.suffix.lower() not in PICTURE_SUFFIXES]
        if len(found) > 1:
            exact = set(self._below.get(wanted, ()))
            found = [path for path in found if path in exact] or found
            name = composed(PureWindowsPath(key).name).lower()
            found = [path for path in found if composed(path.name).lower() == name] or found
        if len(found) > 1:
            raise _ambiguous(key, found, self._folder)
        return found[0] if found else None

    def _ends_to_try(self, key: str, wanted: Parts) -> list[Parts]:
        """Its first folders may be those of another machine; but not if they lead anywhere here."""
        if PureWindowsPath(key).anchor or wanted[0] == "..":
            return [] if os.path.exists(self._dataset / key) else _ends_of(wanted)  # noqa: PTH110
        if VIDEOS in wanted[:-1] and self._folder.name == VIDEOS:
            return [wanted[wanted.index(VIDEOS) + 1 :]]
        places = self._folder / wanted[0], self._dataset / wanted[0]
        is_a_file = os.path.exists(self._dataset.absolute().parent / key)  # noqa: PTH110
        return (
            []
            if self._is_exact or is_a_file or any(map(os.path.isdir, places))
            else _ends_of(wanted)
        )

    def claims(self, clips: Iterable[Clip], aliases: bool = True) -> dict[str, Path]:
        """By the name that led to it, for each clip that means any."""
        claims: dict[str, Path] = {}
        namesakes: dict[tuple[Path, Parts], str] = {}
        for clip in clips:
            tries = [(clip.name, clip.ids or (clip.name,))]
            for name, ids in tries + [(alias, (alias,)) for alias in clip.aliases if aliases]:
                if len(found := set(filter(None, map(self.meant, ids)))) > 1:
                    raise _ambiguous(name, sorted(found), self._folder)
                if found:
                    path = claims[name] = found.pop()
                    if (other := namesakes.setdefault((path, _parts(name)[-1:]), name)) != name:
                        raise InputError(f"{path}: both '{other}' and '{name}' would be this video")
                    break
        return claims


def _parts(name: str) -> Parts:
    parts = path_parts(name)
    return (*parts[:-1], *map(_in_lower_suffix, parts[-1:]))


def _spelt(name: str) -> str:
    return _in_lower_suffix(clip_name(name))


def _in_lower_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem + dot + (suffix.lower() if f".{suffix.lower()}" in PICTURE_SUFFIXES else suffix)


def _ends_of(parts: Parts) -> list[Parts]:
    return [parts[start:] for start in range(len(parts))]


def _ambiguous(name: str, paths: Sequence[Path], folder: Path) -> InputError:
    first, second, *_ = paths
    if first.parent == second.parent:
        return InputError(f"{second}: {first.relative_to(folder)} is the same clip; keep one")
    return InputError(
        f"{second}: the clip '{name}' could also be {first.relative_to(folder)}; give each its"
        f" folder in the captions, as in {first.relative_to(folder.parent)}"
    )


def _shared_end(parts: Sequence[str], others: Sequence[str]) -> int:
    pairs = zip(reversed(parts), reversed(others), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

"""Videos of one name in different folders, such as `cats/001.mp4` and `dogs/001.mp4`."""

from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.pictures import PICTURE_SUFFIXES
from alsonet.datasets.clip import Clip
from alsonet.datasets.names import VIDEO_SUFFIXES, clip_name, files_under, path_parts


def names_apart(keys: Iterable[str]) -> dict[str, str]:
    """Each id's clip. Its name keeps its folders only if another clip has the same bare name.

    An id that is the end of another, as `a.mp4` is of `videos/a.mp4`, is the same clip.
    """
    spellings: dict[str, dict[str, tuple[str, ...]]] = {}
    for key in dict.fromkeys(keys):
        spellings.setdefault(clip_name(key), {})[key] = path_parts(key)
    names: dict[str, str] = {}
    for bare, parts in spellings.items():
        longest = max(parts.values(), key=len)
        is_one = all(_shared_end(own, longest) == len(own) for own in parts.values())
        names |= {key: bare if is_one else "/".join(own) for key, own in parts.items()}
    return names


def known_name(key: str, known: Container[str]) -> str | None:
    """The longest end of a path that is a known clip's name."""
    *folders, last = path_parts(key) or ("",)
    lasts = [last, Path(last).stem] if Path(last).suffix.lower() in PICTURE_SUFFIXES else [last]
    ends = ("/".join([*folders[n:], each]) for each in lasts for n in range(len(folders) + 1))
    return next((name for name in (key, *ends) if name in known), None)


def videos_by_clip(folder: Path, clips: Iterable[Clip]) -> dict[str, Path]:
    """By bare name if that is enough; else by the name of its clip, or by its path."""
    namesakes: dict[str, list[Path]] = {}
    for path in files_under(folder, VIDEO_SUFFIXES):
        namesakes.setdefault(clip_name(path.stem), []).append(path)
    claimed: dict[Path, str] = {}
    indexes: dict[str, PathIndex] = {}
    for clip in clips:
        ids = clip.ids or (clip.name,)
        paths = namesakes.get(bare := "".join(path_parts(ids[0])[-1:]), [])
        if len(paths) > 1 or (paths and "/" in clip.name):
            index = indexes.get(bare) or indexes.setdefault(bare, PathIndex(paths, folder))
            found = set(filter(None, (_meant(key, index, folder) for key in ids)))
            if len(found) > 1:
                raise _ambiguous(clip.name, sorted(found), folder)
            for path in found:
                if (other := claimed.setdefault(path, clip.name)) != clip.name:
                    raise InputError(
                        f"{path}: both '{other}' and '{clip.name}' would be this video"
                    )
    return {
        claimed.get(path)
        or (bare if len(paths) == 1 else path.relative_to(folder).as_posix()): path
        for bare, paths in namesakes.items()
        for path in paths
    }


class PathIndex:
    """Finds paths by how they end, in a time that does not grow with their number."""

    def __init__(self, paths: Iterable[Path], folder: Path) -> None:
        self.by_end: dict[tuple[str, ...], list[Path]] = {}
        self.below: dict[tuple[str, ...], list[Path]] = {}  # by its whole path below `folder`
        for path in paths:
            parts = path_parts(str(path))
            self.below.setdefault(parts[-len(path.relative_to(folder).parts) :], []).append(path)
            for end in ends_of(parts):
                self.by_end.setdefault(end, []).append(path)


def ends_of(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [parts[start:] for start in range(len(parts))]


def _meant(key: str, index: PathIndex, folder: Path) -> Path | None:
    """The video whose folders agree best with those of an id, as far as both go."""
    wanted = path_parts(key)
    shorter = (path for end in ends_of(wanted) for path in index.below.get(end, ()))
    ranks = {
        path: (
            _shared_end(wanted, path_parts(str(path))),
            len(path.relative_to(folder).parts) == len(wanted),
        )
        for path in (*index.by_end.get(wanted, ()), *shorter)
    }
    highest = max(ranks.values(), default=None)
    best = [path for path, rank in ranks.items() if rank == highest]
    if len(best) > 1:
        raise _ambiguous(key, best, folder)
    return best[0] if best else None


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

"""How a row of captions finds its video, or its imported features.

1. `pin_rows` rewrites a row's id if its `file_id` or its exact path settles which file it means.
2. `clip_names.names_apart` gives the rows of one clip one name, also among namesakes such as
   `cats/001.mp4` and `dogs/001.mp4`.
3. `dataset_sources` finds each name's file, through a `PathIndex`.
4. `match_clips` and `clip_sources` give each clip what was found under its name or an alias.

A catalogue's import does not come this way, since its files may be gone: it asks its database.
"""

import os
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError
from alsonet.data.authorship import FILE_ID, file_id
from alsonet.data.clip_names import (
    NUMBERED_ID,
    clip_name,
    composed,
    ids_by_clip,
    path_parts,
    video_suffix,
)
from alsonet.data.clips import Annotations, Clip
from alsonet.data.folders import CLIP_SUFFIXES, VIDEOS, Listing, clip_files, videos_folder
from alsonet.data.tables import OnNote, Pair
from alsonet.video.files import clip_hash
from alsonet.video.pictures import PICTURE_SUFFIXES, is_picture
from alsonet.video.reading import Part

Row = tuple[str, str]  # its path and its file_id
Parts = tuple[str, ...]


def pin_rows(pairs: Sequence[Pair], sheet: Path, dataset: Path, on_note: OnNote) -> list[Pair]:
    """The rows, with ids that can be taken for no other file."""
    files = clip_files(dataset)
    if rows := {(pair.key, pair.file_id) for pair in pairs if FILE_ID.fullmatch(pair.file_id)}:
        keys = _present_paths(rows, files, sheet, dataset, on_note)
        pairs = [pair._replace(key=keys.get((pair.key, pair.file_id), pair.key)) for pair in pairs]
    # As a mere end of `old/a.mp4`, the path `a.mp4` would count as that clip.
    paths = {path_parts(str(file.relative_to(dataset))) for file in files}
    ends = paths & {parts[start:] for parts in paths for start in range(1, len(parts))}
    exact = {
        p.key for p in pairs if ends and path_parts(p.key) in ends and (dataset / p.key).exists()
    }
    top = dataset.absolute().name
    return [pair._replace(key=f"{top}/{pair.key}") if pair.key in exact else pair for pair in pairs]


def _present_paths(
    rows: set[Row], files: list[Path], sheet: Path, dataset: Path, on_note: OnNote
) -> dict[Row, str]:
    """A row whose file is nowhere in the dataset gets a name that leads to no other file."""
    named = {key: path for key, _ in rows if os.path.exists(path := dataset / key)}  # noqa: PTH110
    hashes = file_hashes(dict.fromkeys([*named.values(), *files]))
    hashes |= {path: clip_hash(path) for path in named.values() if path.is_dir()}
    by_id = {file_id(content): path for path, content in reversed(hashes.items())}
    names = {clip_name(path.name) for path in hashes}

    keys, lost = {}, []
    for key, wanted in sorted(rows):
        if file_id(hashes.get(named.get(key, dataset), "")) == wanted:
            keys[key, wanted] = key
        elif moved := by_id.get(wanted):
            moved = moved.relative_to(dataset) if moved.is_relative_to(dataset) else moved
            keys[key, wanted] = moved.as_posix()
        elif path_parts(key)[-1] in names:
            lost.append(key)
            keys[key, wanted] = f"{key} ({wanted})"
    if lost:
        on_note(
            f"{sheet}: {len(lost)} file(s) have changed or gone since the export, such as"
            f" {lost[0]}, so their rows are of no video; to learn a changed file, index it again,"
            " import the sheet, and export it anew"
        )
    return keys


def dataset_sources(dataset: Path, clips: Iterable[Clip]) -> dict[str, Path]:
    """Each clip of a dataset, by name, captioned or not. The spans of a video share its path."""
    clips = list(clips)
    wholes = {c.video or c.name: replace(c, name=c.video) if c.video else c for c in clips}
    found = _whole_sources(dataset, list(wholes.values()))
    parts = {clip.name: found[clip.video] for clip in clips if clip.video in found}
    split_up = {clip.video for clip in clips} - {clip.name for clip in clips}
    return {name: path for name, path in found.items() if name not in split_up} | parts


def videos_of_ids(dataset: Path, keys: Iterable[str]) -> dict[str, Path]:
    """The video that training would take for each of a sheet's ids, if it would find one."""
    ids = ids_by_clip(keys)
    clips = [Clip(name, "train", (), ids=tuple(own)) for name, own in ids.items()]
    found = dataset_sources(dataset, clips) if clips else {}
    return {key: found[name] for name, own in ids.items() if name in found for key in own}


def _whole_sources(dataset: Path, clips: list[Clip]) -> dict[str, Path]:
    """A sheet's rows may also name files outside `videos/`, which may be one folder of many."""
    folder = videos_folder(dataset)
    listing = Listing(folder)
    files = listing.clips()
    deep = (
        key
        for clip in clips
        for key in clip.ids
        if "/" in key.removeprefix("./") and not leads_out(key)
    )
    is_exact = any(os.path.exists(top / key) for key in deep for top in (folder, dataset))  # noqa: PTH110
    named = _named(files, clips, folder, dataset, is_exact)
    lacking = [clip for clip in _lacking(clips, named) if clip.ids]
    if lacking and folder != dataset:
        others = [file for file in clip_files(dataset) if not file.is_relative_to(folder)]
        named |= _named(others, lacking, dataset, dataset, is_exact)
    for clip in _lacking(lacking, named):
        for key in filter(leads_out, clip.ids):
            if os.path.exists(dataset / key):  # noqa: PTH110, as it never raises
                named[clip.name] = dataset / key
    return _unnamed(listing, folder, clips, set(named.values())) | named


def _named(
    files: list[Path], clips: list[Clip], folder: Path, dataset: Path, is_exact: bool
) -> dict[str, Path]:
    """A video comes first, then a folder of frames, and then a picture of another folder."""
    found: dict[str, Path] = {}

    def claim(paths: Iterable[Path], aliases: bool = True) -> None:
        if lacking := _lacking(clips, found):
            found.update(PathIndex(paths, folder, dataset, is_exact).claims(lacking, aliases))

    claim(file for file in files if not is_picture(file))
    claim(sorted({file.parent for file in files if is_picture(file)} - {folder}))
    taken = set(found.values())
    claim((file for file in files if is_picture(file) and file.parent not in taken), aliases=False)
    return found


def _unnamed(
    listing: Listing, folder: Path, clips: list[Clip], taken: set[Path]
) -> dict[str, Path]:
    """The clips that no caption names. Pictures count only where there is no video."""
    names = {name for clip in clips for name in clip.names}
    others = [file for file in listing.clips() if not is_picture(file)]
    if not others:
        others = listing.clips(frame_folders=any(map(Path.is_dir, taken)))
        taken |= {folder, *(path.parent for path in taken if path.is_file())} & set(others)
    unnamed = {
        path: clip_name(path.stem if is_picture(path) else path.name)
        for path in others
        if path not in taken and (path.parent == folder or path.parent not in taken)
    }
    counts = Counter([*unnamed.values(), *names])
    return {
        bare if counts[bare] == 1 else f"./{path.relative_to(folder).as_posix()}": path
        for path, bare in unnamed.items()
    }


def _lacking(clips: Iterable[Clip], found: Container[str]) -> list[Clip]:
    return [clip for clip in clips if clip.name_in(found) is None]


def leads_out(key: str) -> bool:
    """Whether an id is a path that may lie outside its dataset."""
    return key.startswith("../") or Path(key).is_absolute()


class PathIndex:
    """Finds the path that an id means, in a time that does not grow with their number."""

    def __init__(self, paths: Iterable[Path], folder: Path, dataset: Path, is_exact: bool) -> None:
        """`paths` lie below `folder`, which is the dataset's own or its `videos`.

        `is_exact` says that the ids' folders start here, so that none may be left out or added.
        """
        self._folder, self._dataset, self._is_exact = folder, dataset, is_exact
        top = _parts(f"{folder.absolute()}/x")[:-1]
        self._by_end: dict[Parts, list[Path]] = {}
        self._below: dict[Parts, list[Path]] = {}  # by its whole path below `folder`
        for path in paths:
            *folders, name = _parts(path.relative_to(folder).as_posix())
            bare = path.stem if path.suffix.lower() in CLIP_SUFFIXES else path.name
            for last in {name, _in_lower_suffix(clip_name(bare))}:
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
        if video_suffix(key):  # a missing video's poster does not stand for it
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
        leads_here = self._is_exact or is_a_file or any(map(os.path.isdir, places))
        return [] if leads_here else _ends_of(wanted)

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


def match_clips(
    annotations: Annotations, available: Collection[str], source: Path
) -> dict[str, str]:
    """As `names_in`, but it is an error if `source` seems to be of other clips."""
    clips = annotations.clips
    found = names_in(clips, available)
    numbered = sorted(filter(NUMBERED_ID.fullmatch, available))
    if not found:
        example = f"'{min(available)}'" if available else "nothing"
        needs_map = numbered and annotations.format == "msvd"
        hint = "; add the name map of those ids, such as msvd_mapping.txt" if needs_map else ""
        raise InputError(
            f"{source}: matches no clip; it holds {example}, not '{clips[0].name}'{hint}"
        )
    # Ids that count from 1, under a map that counts from 0, would all match the wrong clip.
    unmapped = [key for key in numbered if key not in annotations.name_map]
    if unmapped and any(key in annotations.name_map for key in found.values()):
        raise InputError(
            f"{source}: its id {unmapped[0]} is not in the name map; do both count alike?"
        )
    return found


def names_in(clips: Iterable[Clip], available: Container[str]) -> dict[str, str]:
    """Clip name -> the name under which it is available, for each that is."""
    return {clip.name: name for clip in clips if (name := clip.name_in(available)) is not None}


def clip_sources(clips: Iterable[Clip], videos: Mapping[str, Path]) -> dict[str, Path | Part]:
    """The video, or the part of one, of each clip that has any."""
    return {
        clip.name: Part(videos[name], clip.span) if clip.span else videos[name]
        for clip in clips
        if (name := clip.name_in(videos)) is not None
    }


def without_captions(clips: Iterable[Clip], available: Iterable[str]) -> list[str]:
    """The available names that are no clip's."""
    return sorted(set(available) - {name for clip in clips for name in clip.names})

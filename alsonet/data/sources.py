"""Find clips on disk: videos, folders of numbered frames, and single pictures."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.data.clips import Clip
from alsonet.data.names import (
    SUBTITLE_SUFFIXES,
    clip_name,
    composed,
    files_named,
    files_under,
    only_one,
)
from alsonet.data.namesakes import CLIP_SUFFIXES, VIDEOS, PathIndex
from alsonet.video.pictures import is_picture, numbered_frames

OWN_FILES = ("captions", "metadata", "catalogue")  # by their stems
PUBLISHED_PREFIXES = {"appearance": "image", "motion": "motion"}  # of NACF's and CARE's files


def find_import(folder: Path, stream: str) -> Path | None:
    """Our own names come first, so that a link can pick one of several published files."""
    return only_one(_imports(folder, stream))


def _imports(folder: Path, stream: str) -> list[Path]:
    """An archive may well have a folder `motion`, which holds no features."""
    published = [f"{PUBLISHED_PREFIXES[stream]}_*.{suffix}" for suffix in ("h5", "hdf5")]
    own = files_named(folder, f"{stream}.h5", f"{stream}.hdf5", stream)
    own = [path for path in own if not path.is_dir() or any(files_under(path, [".npy"]))]
    return own or [*files_named(folder, *published), *files_named(folder / "feats", *published)]


def _has_imports(dataset: Path) -> bool:
    return any(_imports(dataset, stream) for stream in PUBLISHED_PREFIXES)


def videos_folder(dataset: Path) -> Path:
    """`videos/`; or the dataset's own folder, if that has clips in it and no imported stream."""
    usual = dataset / VIDEOS
    if (
        os.path.lexists(usual)
        or _has_imports(dataset)
        or not any(files_under(dataset, CLIP_SUFFIXES))
    ):
        return usual
    return dataset


def clip_files(dataset: Path) -> Iterator[Path]:
    """All the videos and pictures that a user's own captions may be of."""
    return files_under(dataset / VIDEOS if _has_imports(dataset) else dataset, CLIP_SUFFIXES)


def clips_among(files: Iterable[Path], frame_folders: bool = False) -> list[Path]:
    """The videos and pictures among the files of `files_under`.

    With `frame_folders`, a folder's numbered pictures are one clip.
    """
    clips = []
    for parent, group in groupby((f for f in files if _is_clip(f)), lambda file: file.parent):
        own = list(group)
        if frame_folders and any(map(is_picture, own)) and (frames := numbered_frames(parent)):
            own = [parent, *sorted(set(own) - set(frames))]
        clips += own
    return clips


def _is_clip(path: Path) -> bool:
    return path.suffix.lower() in CLIP_SUFFIXES


def dataset_sources(dataset: Path, clips: Iterable[Clip]) -> dict[str, Path]:
    """Each clip of a dataset, by name, captioned or not. The spans of a video share its path."""
    clips = list(clips)
    wholes = {c.video or c.name: replace(c, name=c.video) if c.video else c for c in clips}
    found = _whole_sources(dataset, list(wholes.values()))
    parts = {clip.name: found[clip.video] for clip in clips if clip.video in found}
    split_up = {clip.video for clip in clips} - {clip.name for clip in clips}
    return {name: path for name, path in found.items() if name not in split_up} | parts


def _whole_sources(dataset: Path, clips: list[Clip]) -> dict[str, Path]:
    """A sheet's rows may also name files outside `videos/`, which may be one folder of many."""
    files = list(files_under(folder := videos_folder(dataset), CLIP_SUFFIXES))
    deep = (
        key
        for clip in clips
        for key in clip.ids
        if "/" in key.removeprefix("./") and not leads_out(key)
    )
    is_exact = any(os.path.exists(top / key) for key in deep for top in (folder, dataset))  # noqa: PTH110
    named = _named(files, clips, folder, dataset, is_exact)
    lacking = [clip for clip in clips if clip.ids and not named.keys() & clip.names]
    if lacking and folder != dataset:
        others = [file for file in clip_files(dataset) if not file.is_relative_to(folder)]
        named |= _named(others, lacking, dataset, dataset, is_exact)
    for clip in (clip for clip in lacking if not named.keys() & clip.names):
        for key in filter(leads_out, clip.ids):
            if os.path.exists(dataset / key):  # noqa: PTH110, as it never raises
                named[clip.name] = dataset / key

    # Those that no caption names. Pictures count only where there is no video.
    taken, names = set(named.values()), {name for clip in clips for name in clip.names}
    others = [file for file in files if not is_picture(file)]
    if not others:
        others = clips_among(files, frame_folders=any(map(Path.is_dir, taken)))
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
    } | named


def leads_out(key: str) -> bool:
    """Whether an id is a path that may lie outside its dataset."""
    return key.startswith("../") or Path(key).is_absolute()


def _named(
    files: list[Path], clips: list[Clip], folder: Path, dataset: Path, is_exact: bool
) -> dict[str, Path]:
    """A video comes first, then a folder of frames, and then a picture of another folder."""
    found: dict[str, Path] = {}

    def claim(paths: Iterable[Path], aliases: bool = True) -> None:
        if lacking := [clip for clip in clips if not found.keys() & clip.names]:
            found.update(PathIndex(paths, folder, dataset, is_exact).claims(lacking, aliases))

    claim(file for file in files if not is_picture(file))
    claim(sorted({file.parent for file in files if is_picture(file)} - {folder}))
    taken = set(found.values())
    claim((file for file in files if is_picture(file) and file.parent not in taken), aliases=False)
    return found


def passed_over(folder: Path, clips: Iterable[Path], files: Iterable[Path]) -> str | None:
    """A line about those of the folder's `files` that are no part of any clip, if it has such."""
    taken = set(clips)
    stems = set(map(_first_word, taken))
    others = [
        path
        for path in files
        if path not in taken and not (is_picture(path) and path.parent in taken)
        if not (path.suffix.lower() in (*SUBTITLE_SUFFIXES, ".txt") and _first_word(path) in stems)
        if path.stem.lower() not in OWN_FILES and not path.is_relative_to(folder / "sentences")
    ]
    if not others:
        return None
    kinds = Counter(path.suffix.lower() or "no extension" for path in others).most_common(5)
    return (
        f"{folder}: {len(others)} file(s) are not taken as clips"
        f" ({', '.join(f'{count} {kind}' for kind, count in kinds)})"
    )


def _first_word(path: Path) -> Path:
    return path.parent / composed(path.name).split(".")[0]


def find_videos(
    names: Sequence[str], frame_folders: bool = False, videos_only: bool = False
) -> tuple[list[str], list[InputError]]:
    videos: list[str] = []
    failures: list[InputError] = []
    for name in names:
        if name.startswith("-") and not Path(name).suffix and not Path(name).exists():
            raise InputError(f"{name}: no such option or file; see `alsonet caption --help`")
        if not os.path.isdir(name):  # noqa: PTH112, which raises behind a locked folder
            videos.append(name)
            continue
        folder, failed = Path(name), len(failures)
        files = list(files_under(folder, on_unreadable=failures.append))
        files = [file for file in files if not (videos_only and is_picture(file))]
        if found := clips_among(files, frame_folders):
            videos += map(str, found)
            if note := passed_over(folder, found, files):
                print_warning(note)
        elif len(failures) == failed:
            cause = f"{note}, so" if (note := passed_over(folder, (), files)) else f"{name}:"
            kinds = "videos" if videos_only else "videos or pictures"
            failures.append(InputError(f"{cause} the folder holds no {kinds}"))
    return videos, failures

"""Walk a folder, and pick its clips: videos, folders of numbered frames, and single pictures.

Also where a dataset keeps its videos and its imported features.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.data.clip_names import VIDEO_SUFFIXES, clip_name, composed
from alsonet.video.pictures import (
    PICTURE_SUFFIXES,
    RAW_SUFFIXES,
    is_picture,
    is_raw,
    numbered_frames,
)

CLIP_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
SUBTITLE_SUFFIXES = frozenset({".vtt", ".srt"})
SIDECAR_SUFFIXES = SUBTITLE_SUFFIXES | {".txt"}  # of the captions that may lie beside a clip
XMP = ".xmp"
COMPANION_SUFFIXES = SIDECAR_SUFFIXES | RAW_SUFFIXES | {XMP}
# The bins, snapshots and thumbnails of storage boxes, operating systems and cameras.
HOUSEKEEPING = re.compile(
    r"@(eaDir|__thumb|Recycle|Recently-Snapshot|SynoResource|sharebin|sharesnap|tmp|Transcode)"
    r"|#(recycle|snapshot)|~snapshot|\$RECYCLE\.BIN|RECYCLER|System Volume Information|FOUND\.\d{3}"
    r"|lost\+found|__MACOSX|Network Trash Folder|Temporary Items|THMBNL|AVCHDTN|.*\.lrdata",
    re.IGNORECASE,
)

VIDEOS = "videos"
OWN_FILES = ("captions", "metadata", "catalogue")  # by their stems
PUBLISHED_PREFIXES = {"appearance": "image", "motion": "motion"}  # of NACF's and CARE's files

OnError = Callable[[InputError], object]


class Listing:
    """One walk of a folder: which of its files are clips, and which are passed over."""

    def __init__(
        self, folder: Path, videos_only: bool = False, on_unreadable: OnError | None = None
    ) -> None:
        files = files_under(folder, on_unreadable=on_unreadable)
        self._folder = folder
        self._files = [file for file in files if not (videos_only and is_picture(file))]

    def clips(self, frame_folders: bool = False) -> list[Path]:
        """Its videos and pictures. With `frame_folders`, a folder's numbered pictures are one.

        A RAW file counts only if no other picture beside it has its name.
        """
        clips = []
        files = (file for file in self._files if file.suffix.lower() in CLIP_SUFFIXES)
        for parent, group in groupby(files, lambda file: file.parent):
            own = list(group)
            if any(map(is_raw, own)):
                developed = {file.stem for file in own if is_picture(file) and not is_raw(file)}
                own = [file for file in own if not (is_raw(file) and file.stem in developed)]
            if frame_folders and any(map(is_picture, own)) and (frames := numbered_frames(parent)):
                own = [parent, *sorted(set(own) - set(frames))]
            clips += own
        return clips

    def xmp_files(self) -> list[Path]:
        return [file for file in self._files if file.name.lower().endswith(XMP)]

    def passed_over(self, clips: Iterable[Path]) -> str | None:
        """A line about the files that are no part of any of these clips, if there are such."""
        folder, taken = self._folder, set(clips)
        others = [path for path in self._files if path not in taken]
        stems = set(map(_first_word, taken)) if others else set()
        others = [
            path
            for path in others
            if not (is_picture(path) and path.parent in taken)
            if not (path.suffix.lower() in COMPANION_SUFFIXES and _first_word(path) in stems)
            if path.stem.lower() not in OWN_FILES and not path.is_relative_to(folder / "sentences")
        ]
        if not others:
            return None
        kinds = Counter(path.suffix.lower() or "no extension" for path in others).most_common(5)
        return (
            f"{folder}: {len(others)} file(s) are not taken as clips"
            f" ({', '.join(f'{count} {kind}' for kind, count in kinds)})"
        )


def _first_word(path: Path) -> tuple[str, ...]:
    return *path.parts[:-1], composed(path.name).split(".")[0]


def find_videos(
    names: Sequence[str], frame_folders: bool = False, videos_only: bool = False
) -> tuple[list[str], list[InputError]]:
    """The clips that a command's files and folders stand for, and the folders that give none."""
    videos: list[str] = []
    failures: list[InputError] = []
    for name in names:
        if name.startswith("-") and not Path(name).suffix and not Path(name).exists():
            raise InputError(f"{name}: no such option or file; see `alsonet caption --help`")
        if not os.path.isdir(name):  # noqa: PTH112, which raises behind a locked folder
            videos.append(name)
            continue
        failed = len(failures)
        listing = Listing(Path(name), videos_only, failures.append)
        clips = listing.clips(frame_folders)
        videos += map(str, clips)
        note = listing.passed_over(clips)
        if clips and note:
            print_warning(note)
        elif not clips and len(failures) == failed:
            cause = f"{note}, so" if note else f"{name}:"
            kinds = "videos" if videos_only else "videos or pictures"
            failures.append(InputError(f"{cause} the folder holds no {kinds}"))
    return videos, failures


def files_under(
    folder: Path,
    suffixes: Collection[str] | None = None,
    on_unreadable: OnError | None = None,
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


def clip_files(dataset: Path) -> list[Path]:
    """All the videos and pictures that a user's own captions may be of."""
    return Listing(dataset / VIDEOS if _has_imports(dataset) else dataset).clips()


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

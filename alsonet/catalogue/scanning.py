"""Where a catalogue's files are: compare an archive with the paths that it knows."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from alsonet.catalogue.database import AWAY, DELETED, Database, changing, hidden_scenes
from alsonet.catalogue.xmp import sidecars_of
from alsonet.common.errors import InputError, print_warning
from alsonet.data.folders import Listing, OnError
from alsonet.video.files import clip_hash
from alsonet.video.pictures import numbered_frames

RUN = "(select value from settings where name = 'run')"  # a killed run goes on under its number
LEAVE = f"update files set is_absent = {AWAY}, went = {RUN}"
RETURN = f"is_absent = 0, came = {RUN}"  # so one that was only touched went and came in one run


class File(NamedTuple):
    path: Path
    stamp: str  # its size and its times. Even a rename changes one of those.
    depth: int = 2  # how many of its path's last names count as its owner's words
    sidecars: tuple["File", ...] = ()

    @classmethod
    def at(cls, path: Path, depth: int = 2, sidecars: Sequence[Path] = ()) -> "File":
        stats = [path.stat()]
        if stat.S_ISDIR(stats[0].st_mode):
            stats = [each.stat() for each in numbered_frames(path)] or stats
        parts = zip(*((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats), strict=True)
        stamp = " ".join(str(sum(each)) for each in parts)
        return cls(path, stamp, depth, tuple(map(cls.at, sidecars)))

    @property
    def sidecar_stamps(self) -> str:
        return ", ".join(each.stamp for each in self.sidecars)

    @property
    def size(self) -> int:
        return int(self.stamp.split()[0])

    def content(self) -> str:
        return clip_hash(self.path)

    def is_as(self, stamp: str) -> bool:
        """A stamp of format 1 lacks the last time."""
        return f"{self.stamp} ".startswith(f"{stamp} ")


def list_files(
    folders: Sequence[Path], videos_only: bool, frame_folders: bool, on_error: OnError
) -> dict[bytes, File]:
    return {
        os.fsencode(file.path): file
        for folder in folders
        for file in _files(folder, videos_only, frame_folders, on_error)
    }


def scan(database: Database, folders: Sequence[Path], found: Mapping[bytes, File]) -> list[File]:
    """The files that are new or changed. Known ones that have gone, or are back, are marked so."""
    rows = database.execute("select rowid, path, stamp, is_absent from files").fetchall()
    unchanged = {path for _, path, stamp, _ in rows if path in found and found[path].is_as(stamp)}
    is_asked, gone, back = within(folders), list[list[int]](), list[list[int]]()
    for row, path, stamp, was_absent in rows:
        if path in found:
            is_there = found[path].is_as(stamp)
        elif is_asked(path) or len(unchanged) < len(found):  # a new file may come from anywhere
            is_there = _is_there(path, stamp, was_absent)
        else:
            continue
        if is_there == bool(was_absent):
            (back if is_there else gone).append([row])
    if gone or back:
        with changing(database):
            database.executemany(f"{LEAVE} where rowid = ?", gone)
            database.executemany(f"update files set {RETURN} where rowid = ?", back)
    return [file for path, file in found.items() if path not in unchanged]


def _files(
    folder: Path, videos_only: bool, frame_folders: bool, on_error: OnError
) -> Iterator[File]:
    clips, listed = [folder], None
    if os.path.isdir(folder):  # noqa: PTH112, which raises behind a locked folder
        listing = Listing(folder, videos_only, on_error)
        clips, listed = listing.clips(frame_folders), set(map(str, listing.xmp_files()))
        if note := listing.passed_over(clips):
            print_warning(note)
    for clip in clips:
        try:
            depth = max(2, len(clip.parts) - len(folder.parts) + 1)
            yield File.at(clip, depth, sidecars_of(clip, listed))
        except OSError as error:
            on_error(InputError(f"{clip}: {error.strerror}"))


def place_file(database: Database, file: File, content: str) -> None:
    database.execute(
        f"insert into files values (?1, ?2, ?3, 0, {RUN}, -1)"
        f" on conflict (path, content) do update set stamp = ?3, {RETURN}",
        [os.fsencode(file.path), content, file.stamp],
    )


def count_gone(database: Database, folders: Sequence[Path]) -> tuple[int, int]:
    """How many of their files are nowhere now, in any version; and how many were deleted."""
    ask = """select content, path, is_absent, (select min(id) from scenes where content = f.content)
    from files f where is_absent
    and is_absent = (select min(is_absent) from files where content = f.content)"""
    is_asked, replaced = within(folders), set(hidden_scenes(database, deleted=True))
    states = {
        content: state
        for content, path, state, scene in database.execute(ask)
        if is_asked(path) and scene not in replaced
    }
    return len(states), list(states.values()).count(DELETED)


def path_of(
    database: Database, content: str, liking: Callable[[bytes], float] = lambda _: 0
) -> tuple[Path, bool]:
    """Of its copies, the best liked or last indexed that is there now, if any; and if it is."""
    ask = (
        "select path, stamp, is_absent from files where content = ? order by is_absent, rowid desc"
    )
    rows = sorted(database.execute(ask, [content]), key=lambda row: -liking(row[0]))
    present = next((row for row in rows if _is_there(*row)), None)
    return Path(os.fsdecode((present or rows[0])[0])), present is not None


def _is_there(path: bytes, stamp: str, was_absent: int) -> bool:
    """Without reading it. Once a file has gone, another may have taken its name."""
    return is_unchanged(path, stamp) if was_absent else os.path.exists(path)  # noqa: PTH110


def is_unchanged(path: bytes, stamp: str) -> bool:
    with suppress(OSError):
        return File.at(Path(os.fsdecode(path))).is_as(stamp)
    return False


def within(folders: Sequence[Path]) -> Callable[[bytes], bool]:
    """Tells whether a stored path is one of them, or lies in one."""
    slash = os.sep.encode()
    starts = tuple(os.fsencode(folder).rstrip(slash) + slash for folder in folders)
    return lambda path: (path + slash).startswith(starts)

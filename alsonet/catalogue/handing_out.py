"""Hand a catalogue's work to other programs: hits as files, and captions as XMP sidecars."""

import filecmp
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from alsonet.catalogue import xmp
from alsonet.catalogue.database import Database, Scene, changing, scenes_where
from alsonet.catalogue.details import checksum, was_handed_out
from alsonet.catalogue.hits import Hit, clock
from alsonet.catalogue.metadata import lines_of, read_metadata
from alsonet.catalogue.scanning import is_unchanged, within
from alsonet.common.errors import InputError, reading, stop
from alsonet.common.files import atomic, naming
from alsonet.common.progress import Progress
from alsonet.data.folders import XMP, OnError
from alsonet.video.cutting import cut, is_fit_for_editors
from alsonet.video.files import read_footage
from alsonet.video.pictures import is_picture
from alsonet.video.scenes import LOOKS_A_SECOND

AT_ONCE = 256  # sidecars
MAX_NAME = 200  # bytes of a saved file's stem


def save_hits(hits: Sequence[Hit], folder: Path, on_error: OnError) -> list[Path]:
    """A name that is taken by another file gets a number."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = []
    for hit in Progress(hits, "saving", unit="scene"):
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch, naming(folder):
            try:
                saved.append(target := _move_into(folder, _copy_or_cut(hit, Path(scratch))))
                if hit.start is None:
                    _copy_sidecar(Path(hit.video), target, Path(scratch))
            except InputError as error:
                on_error(error)
    return saved


def _copy_or_cut(hit: Hit, folder: Path) -> Path:
    if hit.is_absent:
        raise InputError(f"{hit.video}: is absent, so it is not saved")
    footage = read_footage(source := Path(hit.video))
    if hit.start is None or hit.end is None or is_fit_for_editors(footage, (hit.start, hit.end)):
        return Path(shutil.copy2(source, folder))
    stem = os.fsencode(source.stem)[:MAX_NAME].decode(errors="ignore")
    target = folder / f"{stem} {hit.times.replace(':', '.')}.mp4"
    # A cut is found up to one look late, and the next shot's first frames would flash.
    is_last = hit.end > footage.timeline.length - 1 / LOOKS_A_SECOND
    end = hit.end if is_last else hit.end - 1 / LOOKS_A_SECOND
    taken = datetime.fromisoformat(hit.taken) + timedelta(seconds=hit.start) if hit.taken else None
    cut(footage, (hit.start, end), target, taken)
    return target


def _copy_sidecar(photo: Path, copy: Path, scratch: Path) -> None:
    """It may hold the photo's true date, and its description."""
    if (sidecars := xmp.sidecars_of(photo)) and not xmp.sidecars_of(copy):
        Path(shutil.copy2(sidecars[0], scratch)).rename(copy.with_name(copy.name + XMP))


def _move_into(folder: Path, file: Path) -> Path:
    for number in count(1):
        target = folder / (file.name if number == 1 else f"{file.stem} ({number}){file.suffix}")
        if not os.path.lexists(target):
            return file.rename(target)
        if target.is_file() and filecmp.cmp(file, target, shallow=False):
            break
    return target


def write_sidecars(database: Database, folders: Sequence[Path], on_error: OnError) -> int:
    """For the files in `folders`, or for all. Says how many sidecars have changed."""
    ask = "select path, content, stamp from files where not is_absent order by path"
    is_asked, sharing = within(folders), defaultdict[Path, list[tuple[Path, str]]](list)
    for name, content, stamp in database.execute(ask).fetchall():
        path = Path(os.fsdecode(name))
        if (not folders or is_asked(name)) and is_unchanged(name, stamp) and path.is_file():
            # A new `a.jpg.xmp` would hide an `a.xmp` from Immich.
            sidecar = next(iter(xmp.sidecars_of(path)), path.with_name(path.name + XMP))
            sharing[sidecar].append((path, content))
    if folders and not sharing:
        raise InputError(f"{folders[0]}: the catalogue has no file that is there now")
    sidecars, written = list(sharing), 0
    with Progress[None](label="writing sidecars", total=len(sidecars), unit="file") as progress:
        for start in range(0, len(sidecars), AT_ONCE):
            with changing(database):
                for sidecar in sidecars[start : start + AT_ONCE]:
                    try:
                        with reading(sidecar):
                            written += _write_sidecar(database, sidecar, sharing[sidecar])
                    except InputError as error:
                        on_error(error)
                    progress.update()
    return written


def _write_sidecar(database: Database, sidecar: Path, files: list[tuple[Path, str]]) -> bool:
    """The files of one name may share it, and it then describes the photo among them."""
    _, content = max(files, key=lambda file: is_picture(file[0]))
    scenes = scenes_where(database, "content = ? and caption != '' order by id", content)
    caption, drafted_by = _description(scenes)
    packet = xmp.Packet.at(sidecar) if os.path.lexists(sidecar) else xmp.Packet(b"", sidecar)
    ours, is_draft = packet.texts(xmp.WRITTEN), bool(packet.texts(xmp.DRAFTED_BY))
    if not caption or set(packet.texts(*xmp.DESCRIPTIONS)) != set(ours):
        return False  # a person has written, edited or cleared its description
    if any(_is_described(database, path, ours) for path, _ in files):
        # A manager would show the sidecar's description in place of the person's in the file.
        caption, is_due = "", is_draft
    else:  # a person's correction gives way only to another
        is_due = ours != [caption] and (is_draft or not ours or not drafted_by)
    if is_due:
        drafts = ([checksum(line)] for line in lines_of([caption]) if drafted_by)
        database.executemany("insert or ignore into handed_out values (?)", drafts)
        packet.describe(caption, drafted_by)
        with atomic(sidecar) as scratch:
            scratch.write_bytes(bytes(packet))
    return is_due


def _is_described(database: Database, path: Path, ours: Sequence[str]) -> bool:
    found = read_metadata(path, xmp.sidecars_of(path), stop)
    lines = set(found.peoples(found.descriptions)).difference(lines_of(ours))
    return not all(was_handed_out(database, line) for line in lines)


def _description(scenes: Sequence[Scene]) -> tuple[str, str]:
    """Of a whole file, or a line for each scene of a film; and the model that had a hand in it."""
    if scenes and scenes[0].is_whole:
        return scenes[0].caption, scenes[0].drafted_by
    firsts = {scene.caption: scene for scene in reversed(scenes)}
    lines = (f"{clock(s.start or 0)} {s.caption}" for s in scenes if firsts[s.caption] is s)
    return "\n".join(lines), max((scene.drafted_by for scene in scenes), default="")

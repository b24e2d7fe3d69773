"""Hand a catalogue's work to other programs: hits as files, and captions as XMP sidecars."""

import filecmp
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from alsonet.catalogue import xmp
from alsonet.catalogue.database import Database, Scene, changing, scenes_where
from alsonet.catalogue.details import checksum, was_handed_out
from alsonet.catalogue.hits import Hit, clock
from alsonet.catalogue.metadata import read_metadata
from alsonet.catalogue.scanning import is_unchanged, within
from alsonet.common.errors import InputError, reading, stop
from alsonet.common.files import atomic, naming
from alsonet.common.progress import Progress
from alsonet.data.folders import XMP, OnError
from alsonet.video.cutting import cut, is_fit_for_editors
from alsonet.video.files import read_footage
from alsonet.video.pictures import is_picture

AT_ONCE = 256  # sidecars
MAX_NAME = 200  # bytes of a saved file's stem


def save_hits(hits: Sequence[Hit], folder: Path, on_error: OnError) -> list[Path]:
    """A name that is taken by another file gets a number."""
    folder.mkdir(parents=True, exist_ok=True)
    saved = []
    for hit in Progress(hits, "saving", unit="scene"):
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch, naming(folder):
            try:
                saved.append(_move_into(folder, _copy_or_cut(hit, Path(scratch))))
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
    cut(footage, (hit.start, hit.end), target)
    return target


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
    ours = packet.texts(xmp.WRITTEN)
    if not caption or packet.texts("dc:description") == ours == [caption]:
        return False
    if drafted_by and not packet.texts(xmp.DRAFTED_BY):
        ours = []  # a person's correction gives way only to another
    if any(text not in ours for text in packet.texts(*xmp.DESCRIPTIONS)):
        return False
    for path, _ in files:  # a manager would show the sidecar's description in place of theirs
        found = read_metadata(path, xmp.sidecars_of(path), stop)
        theirs = (text for text in found.peoples(found.descriptions) if text not in ours)
        if not all(was_handed_out(database, text) for text in theirs):
            return False
    if drafted_by:
        database.execute("insert or ignore into handed_out values (?)", [checksum(caption)])
    packet.describe(caption, drafted_by)
    with atomic(sidecar) as scratch:
        scratch.write_bytes(bytes(packet))
    return True


def _description(scenes: Sequence[Scene]) -> tuple[str, str]:
    """Of a whole file, or a line for each scene of a film; and the model that had a hand in it."""
    if scenes and scenes[0].is_whole:
        return scenes[0].caption, scenes[0].drafted_by
    firsts = {scene.caption: scene for scene in reversed(scenes)}
    lines = (f"{clock(s.start or 0)} {s.caption}" for s in scenes if firsts[s.caption] is s)
    return "\n".join(lines), max((scene.drafted_by for scene in scenes), default="")

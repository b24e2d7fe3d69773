"""Atomic writes, text reading and content hashes."""

import errno
import hashlib
import io
import json
import os
import platform
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from alsonet.common.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
BOM = "\ufeff"  # without it, Excel does not read a CSV file as UTF-8
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A file's name, a process, and its machine, since several may share a disk.
SCRATCH = re.compile(r"\.(.+)\.(\d{1,9})-(\w{6})\.partial", re.DOTALL)
MACHINE = hashlib.sha256(platform.node().encode()).hexdigest()[:6]
FORSAKEN = 86_400  # seconds after which another machine's scratch file counts as abandoned


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes the file or folder `path` if the block succeeds.

    What it replaces keeps its mode, its owner, and any link that leads to it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    target = path.resolve() if path.is_symlink() else path
    recover(target)
    for leftover in _abandoned(target.parent.absolute()).pop(target.name, ()):
        with suppress(OSError):
            _remove(leftover)
    scratch = hidden = target.with_name(f".{target.name}.{os.getpid()}-{MACHINE}.partial")
    try:
        with naming(path):  # what is private is never open to others, even while it is written
            if target.is_file():
                scratch.touch(0o600)
            elif target.is_dir():
                hidden.mkdir(0o700)
                scratch = hidden / target.name
            yield scratch
        _copy_rights(target, scratch)
        if scratch.is_dir() and target.is_dir():
            target.rename(_set_aside(target))
        scratch.replace(target)
    finally:
        recover(target)
        _remove(hidden)


def recover(folder: Path) -> None:
    """A folder is replaced in two steps. After a stop between them, this brings the old back."""
    if os.path.isdir(earlier := _set_aside(folder)):  # noqa: PTH112, which raises if it is locked
        if folder.exists():
            shutil.rmtree(earlier)
        else:
            earlier.rename(folder)


def _set_aside(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.replaced")


def _copy_rights(old: Path, new: Path) -> None:
    with suppress(OSError, AttributeError):  # some disks and systems have no such rights
        for inner in new.iterdir() if new.is_dir() and old.is_dir() else ():
            _copy_rights(old / inner.name, inner)
        if not new.is_symlink():
            shutil.copymode(old, new)
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)


@contextmanager
def sole_writer(path: Path, wait: bool) -> Iterator[None]:
    """Keep other runs of alsonet from writing `path`. A killed run's claim ends with it."""
    from filelock import FileLock, Timeout  # slow to import

    path.parent.mkdir(parents=True, exist_ok=True)
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise InputError(f"{path}: another run of alsonet is writing it") from None
        print(f"{path}: waiting for another run of alsonet to finish it", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """A full disk's error says which file was being written."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def require_room(path: Path, size: int) -> None:
    """Fill the scratch file `path`, for a library that crashes when the disk is full."""
    with path.open("wb") as file:
        for _ in range(size // 2**20 + 1):
            file.write(bytes(2**20))


@lru_cache(maxsize=64)
def _abandoned(folder: Path) -> dict[str, list[Path]]:
    """The scratch files of processes that were killed, by the name that each was to get."""
    found: dict[str, list[Path]] = {}
    for path in folder.glob(".*.partial") if os.name == "posix" else ():
        if (match := SCRATCH.fullmatch(path.name)) and _has_ended(path, int(match[2]), match[3]):
            found.setdefault(match[1], []).append(path)
    return found


def _has_ended(scratch: Path, process: int, machine: str) -> bool:
    try:
        if machine != MACHINE:
            return time.time() - scratch.stat().st_mtime > FORSAKEN
        os.kill(process, 0)  # signal 0 only asks
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_buffered(path: Path, save: Callable[[BinaryIO], object]) -> None:
    """Through memory, because NumPy and torch hide why writing to a file failed."""
    save(buffer := io.BytesIO())
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def as_cell_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def as_cell_path(path: str) -> str:
    """From `./` if its first sign could start a formula or a comment, or could be trimmed."""
    return path if re.match(r"[\w./\\]", path) else f"./{path}"


def read_text(path: Path, errors: str = "strict") -> str:
    """A user's text file, saved as UTF-8, UTF-16 or Windows-1252."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 2**20} MB")
    return decode_text(path.read_bytes(), path, errors)


def decode_text(data: bytes, path: Path, errors: str = "strict") -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        return data.decode(found or "utf-8", errors)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252") from None


def digest(paths: Iterable[Path] = (), *texts: str) -> str:
    """A hash of the contents of files and folders, and of some texts."""
    total = hashlib.sha256(json.dumps(texts).encode())
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if not file.is_dir() and "__pycache__" not in file.parts:
                with file.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:32]

"""Atomic writes, text reading and content hashes."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from alsonet.common.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes the file or folder `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            shutil.rmtree(path)
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def as_cell_text(text: str, guard: str = "'") -> str:
    """With `guard` in front, if a spreadsheet would run it as a formula."""
    return guard + text if text.startswith(FORMULA_STARTS) else text


def read_text(path: Path) -> str:
    """A user's text file, saved as UTF-8, UTF-16 or Windows-1252."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 2**20} MB")
    return decode_text(path.read_bytes(), path)


def decode_text(data: bytes, path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(data, cp_isolation=encodings).best()
    if match is None:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)


def digest(paths: Iterable[Path] = (), *texts: str) -> str:
    """A hash of the contents of files and folders, and of some texts."""
    total = hashlib.sha256(json.dumps(texts).encode())
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if not file.is_dir() and "__pycache__" not in file.parts:
                with file.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:32]

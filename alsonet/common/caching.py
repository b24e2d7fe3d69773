"""Cached results, and what they are keyed by: files' contents, and libraries' versions."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from stat import S_ISREG

from platformdirs import user_cache_path

from alsonet.common.errors import InputError
from alsonet.common.files import digest
from alsonet.common.progress import Progress

FILES_AT_ONCE = 64


def bytes_hash(path: Path) -> str:
    return digest([path])


def file_hashes(
    files: Iterable[Path], hash_of: Callable[[Path], str] = bytes_hash
) -> dict[Path, str]:
    """Of the plain files that can be read. Each is remembered until its size or times change."""
    keys = {}
    for path in files:
        with suppress(OSError):  # whoever needs the file says that it cannot be read
            if S_ISREG((stat := path.stat()).st_mode):
                stamp = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
                keys[path] = digest((), ascii((hash_of.__name__, str(path.absolute()), stamp)))
    paths = {key: path for path, key in keys.items()}

    def compute(batch: Iterable[str]) -> Iterator[bytes]:
        for key in batch:
            try:
                yield hash_of(paths[key]).encode()
            except (OSError, InputError):
                yield b""

    try:
        store = user_cache_path("alsonet") / "hashes.sqlite"
        found = remembered(store, paths, compute, "hashing", FILES_AT_ONCE)
    except (OSError, InputError):  # the cache cannot be written
        found = dict(zip(paths, compute(paths), strict=True))
    return {path: found[key].decode() for path, key in keys.items() if found[key]}


def remembered(
    file: Path,
    texts: Iterable[str],
    compute: Callable[[Sequence[str]], Iterable[bytes]],
    label: str,
    at_once: int,
) -> dict[str, bytes]:
    """Each text's result. Those that `file` lacks are computed, and added batch by batch.

    An empty result stands for a failure, and is not kept.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        file.touch(0o600)  # it holds captions
    try:
        with closing(sqlite3.connect(file, timeout=60)) as store:
            store.execute("create table if not exists results (text primary key, result)")
            ask = "select result from results where text = ?"
            rows = {text: store.execute(ask, [text]).fetchone() for text in dict.fromkeys(texts)}
            known = {text: row[0] for text, row in rows.items() if row}
            lacking = [text for text in rows if text not in known]
            for start in Progress(range(0, len(lacking), at_once), label, unit="batch"):
                batch = lacking[start : start + at_once]
                fresh = dict(zip(batch, compute(batch), strict=True))
                kept = (pair for pair in fresh.items() if pair[1])
                with store:
                    store.executemany("replace into results values (?, ?)", kept)
                known |= fresh
    except sqlite3.Error as error:
        raise InputError(f"{file}: {error}; it is a cache, which you may delete") from None
    return known


@cache
def versions(*libraries: str) -> str:
    """Without importing them."""
    return " ".join(f"{library}={_version(library)}" for library in libraries)


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None

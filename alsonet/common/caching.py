"""Cached results, and what they are keyed by: files' contents, and libraries' versions."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from platformdirs import user_cache_path

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.common.progress import Progress


def file_hashes(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """Of those that can be read. The hashes are remembered together, under the name `root`."""
    cache = user_cache_path("alsonet") / "hashes" / f"{digest([], ascii(root.resolve()))}.json"
    known, seen, hashes = {}, {}, {}
    with suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    for path in Progress(files, "hashing", unit="file"):
        with suppress(OSError):  # whoever needs the file says that it cannot be read
            if path.is_file():
                stat = path.stat()
                key = ascii((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
                hashes[path] = seen[key] = known.get(key) or digest([path])
    if seen != known:
        with suppress(OSError):
            write_json(cache, seen)
    return hashes


def remembered(
    file: Path,
    texts: Iterable[str],
    compute: Callable[[Sequence[str]], Iterable[bytes]],
    label: str,
    at_once: int,
) -> dict[str, bytes]:
    """Each text's result. Those that `file` lacks are computed, and added batch by batch."""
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
                with store:
                    store.executemany("replace into results values (?, ?)", fresh.items())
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

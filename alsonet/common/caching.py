"""What cached results are keyed by: the content of files, and the versions of libraries."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from platformdirs import user_cache_path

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


@cache
def versions(*libraries: str) -> str:
    """Without importing them."""
    return " ".join(f"{library}={_version(library)}" for library in libraries)


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None

"""Hashes of large files, which are read again only when their size or times have changed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from tqdm import tqdm

from alsonet.common.files import digest, write_json


def file_hashes(root: Path, files: Sequence[Path]) -> dict[Path, str]:
    """Of those that can be read. The hashes are remembered together, under the name `root`."""
    cache = user_cache_path("alsonet") / "hashes" / f"{digest([], ascii(root.resolve()))}.json"
    known, seen, hashes = {}, {}, {}
    with suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    for path in tqdm(files, "hashing", unit="file", leave=False, delay=1):
        with suppress(OSError):  # whoever needs the file says that it cannot be read
            if path.is_file():
                stat = path.stat()
                key = ascii((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
                hashes[path] = seen[key] = known.get(key) or digest([path])
    if seen != known:
        with suppress(OSError):
            write_json(cache, seen)
    return hashes

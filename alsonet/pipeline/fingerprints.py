"""A hash of each file of a dataset. DVC watches these in place of the folder.

DVC would not follow a link inside the folder, and would need the videos on every machine.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path
from tqdm import tqdm

from alsonet.common.files import digest, write_json
from alsonet.datasets.listing import files_under


def update_fingerprints(folder: Path, output: Path) -> None:
    """If the folder or its `videos` is absent, what `output` says of them still stands."""
    earlier = json.loads(output.read_bytes()) if output.exists() else {}
    absent = next((each for each in (folder, folder / "videos") if not each.exists()), None)
    kept = {
        name: value
        for name, value in earlier.items()
        if absent and (folder / name).is_relative_to(absent)
    }
    if kept:
        print(f"note: {absent} is absent, so the features that were made from it are kept")
    write_json(output, dict(sorted((kept | _hashes(folder)).items())))


def _hashes(folder: Path) -> dict[str, str]:
    """A file is read again only if its size or times have changed."""
    cache = user_cache_path("alsonet") / "hashes" / f"{digest([], str(folder.resolve()))}.json"
    known, seen, hashes = {}, {}, {}
    with suppress(OSError, ValueError):
        known = json.loads(cache.read_bytes())
    for path in tqdm(list(files_under(folder)), "hashing", unit="file", leave=False, delay=1):
        name = quote(os.fsencode(path.relative_to(folder).as_posix()))  # it need not be UTF-8
        with suppress(OSError):  # extraction reports a file that it needs and cannot read
            if path.is_file():
                stat = path.stat()
                key = f"{name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
                hashes[name] = seen[key] = known.get(key) or digest([path])
    if seen != known:
        with suppress(OSError):
            write_json(cache, seen)
    return hashes

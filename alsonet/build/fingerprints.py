"""A hash of each file of a dataset. The steps, and DVC, watch these in the files' place.

DVC would not follow a link inside the folder, and would need the videos on every machine.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.data.authorship import mark_file
from alsonet.data.columns import USUAL_COLUMNS, Columns
from alsonet.data.folders import files_named, files_under
from alsonet.data.name_matching import leads_out
from alsonet.data.own_captions import SHEET_NAMES
from alsonet.data.tables import read_sheet


def hash_dataset(
    folder: Path, columns: Columns, besides: Path | None = None
) -> dict[str, str | None]:
    """Also of the files elsewhere that its sheet names: None where one is missing.

    The files of the folder `besides` are left out.
    """
    outside = _named_outside(folder, columns)
    files = [file for file in files_under(folder) if file.parent.resolve() != besides]
    marks = (mark_file(file) for file in files if file.suffix.lower() == ".srt")  # they are hidden
    inside = file_hashes([*files, *filter(Path.exists, marks)])
    others = file_hashes(outside.values())
    # A name need not be UTF-8.
    hashes = {quote(os.fsencode(p.relative_to(folder).as_posix())): h for p, h in inside.items()}
    return dict(
        sorted(({name: others.get(path) for name, path in outside.items()} | hashes).items())
    )


def update_fingerprints(folder: Path, output: Path, columns: Columns = USUAL_COLUMNS) -> None:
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
    kept |= {
        name: found or earlier.get(name) for name, found in hash_dataset(folder, columns).items()
    }
    write_json(output, dict(sorted(kept.items())))


def _named_outside(folder: Path, columns: Columns) -> dict[str, Path]:
    """The files that its sheet names by a path that may lead out of it, by a hash of that path."""
    cells: list[str] = []
    for sheet in files_named(folder, *SHEET_NAMES):
        with suppress(InputError):  # extraction says what is wrong with it
            cells += [pair.key for pair in read_sheet(sheet, columns, needs_header=True)]
    return {f"../{digest((), ascii(key))}": folder / key for key in cells if leads_out(key)}

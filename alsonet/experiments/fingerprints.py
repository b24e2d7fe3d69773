"""A hash of each file of a dataset, and of its backbones. DVC watches these in their place.

DVC would not follow a link inside the folder, and would need the videos on every machine.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from alsonet.backbones.revisions import revision_of
from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.datasets.authorship import mark_file
from alsonet.datasets.columns import USUAL_COLUMNS, Columns
from alsonet.datasets.names import files_named, files_under
from alsonet.datasets.own import SHEET_NAMES
from alsonet.datasets.sources import find_import, leads_out, videos_folder
from alsonet.datasets.tables import read_sheet
from alsonet.experiments.params import Params, resolve_paragraphs
from alsonet.experiments.stage_files import SAMPLES, Paths
from alsonet.extraction.settings import AUTO
from alsonet.store.streams import NONE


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
    outside = _named_outside(folder, columns)
    hashes = file_hashes(folder / "outside", list(outside.values()))
    for name, path in outside.items():
        kept[name] = hashes.get(path) or earlier.get(name)
    write_json(output, dict(sorted((kept | _hashes(folder)).items())))


def _named_outside(folder: Path, columns: Columns) -> dict[str, Path]:
    """The files that its sheet names by a path that may lead out of it, by a hash of that path."""
    cells: list[str] = []
    for sheet in files_named(folder, *SHEET_NAMES):
        with suppress(InputError):  # extraction says what is wrong with it
            cells += [pair.key for pair in read_sheet(sheet, columns, needs_header=True)]
    return {f"../{digest((), ascii(key))}": folder / key for key in cells if leads_out(key)}


def _hashes(folder: Path) -> dict[str, str]:
    files = list(files_under(folder))
    marks = (mark_file(file) for file in files if file.suffix.lower() == ".srt")  # they are hidden
    hashes = file_hashes(folder, [*files, *filter(Path.exists, marks)])
    # A name need not be UTF-8.
    return {quote(os.fsencode(p.relative_to(folder).as_posix())): h for p, h in hashes.items()}


def update_backbones(params: Params, paths: Paths) -> None:
    """Without the videos, no feature can be made again, so what the file says still stands."""
    has_videos = paths.dataset in SAMPLES or videos_folder(paths.data).exists()
    has_made = paths.backbone_hashes.exists() and paths.fingerprints.exists()
    if has_made and not has_videos and (not paths.data.exists() or _had_videos(paths)):
        return
    earlier = json.loads(paths.backbone_hashes.read_bytes()) if has_made else {}
    hashes: dict[str, str | None] = {}
    for role, name in _backbones(params, paths):
        if (path := Path(name).expanduser()).exists():  # also its settings and its tokenizer
            files = list(files_under(path)) or [path]
            hashes[role] = digest((), *file_hashes(path / "*", files).values())
            continue
        hashes[role] = earlier.get(role)
        with suppress(InputError):  # extraction says so, if it needs this backbone
            hashes[role] = revision_of(name)
    write_json(paths.backbone_hashes, hashes)


def _had_videos(paths: Paths) -> bool:
    return any(name.startswith("videos/") for name in json.loads(paths.fingerprints.read_bytes()))


def _backbones(params: Params, paths: Paths) -> Iterable[tuple[str, str]]:
    """Each setting's that the dataset would use."""
    if paths.dataset in params.paragraph_datasets:
        values = dict(resolve_paragraphs(params, paths.dataset)["extract"])
        chosen = {key: values[key] for key in ("appearance", "motion", "detector", "image_text")}
    else:
        settings, chosen = params.of(paths.dataset).extract, {}
        imported = [stream for stream in settings.choices if find_import(paths.data, stream)]
        for stream, (choice, fallback) in settings.choices.items():
            if stream in imported or (imported and not videos_folder(paths.data).exists()):
                fallback = getattr(settings, f"imported_{stream}") or NONE
            chosen[stream] = fallback if choice == AUTO else choice
    return [(role, name) for role, name in chosen.items() if name != NONE]

"""Pin a sheet's rows to their files: by the `file_id` of an export, or by an exact path."""

import os
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.caching import file_hashes
from alsonet.common.files import digest
from alsonet.data.authorship import FILE_ID, file_id
from alsonet.data.names import clip_name, path_parts
from alsonet.data.sources import clip_files
from alsonet.data.tables import OnNote, Pair
from alsonet.video.pictures import numbered_frames

Row = tuple[str, str]  # its path and its file_id


def pinned(pairs: Sequence[Pair], sheet: Path, dataset: Path, on_note: OnNote) -> list[Pair]:
    """With ids that can be taken for no other file."""
    files = list(clip_files(dataset))
    if rows := {(pair.key, pair.file_id) for pair in pairs if FILE_ID.fullmatch(pair.file_id)}:
        keys = _present_paths(rows, files, sheet, dataset, on_note)
        pairs = [pair._replace(key=keys.get((pair.key, pair.file_id), pair.key)) for pair in pairs]
    # As a mere end of `old/a.mp4`, the path `a.mp4` would count as that clip.
    paths = {path_parts(str(file.relative_to(dataset))) for file in files}
    ends = paths & {parts[start:] for parts in paths for start in range(1, len(parts))}
    exact = {
        p.key for p in pairs if ends and path_parts(p.key) in ends and (dataset / p.key).exists()
    }
    top = dataset.absolute().name
    return [pair._replace(key=f"{top}/{pair.key}") if pair.key in exact else pair for pair in pairs]


def _present_paths(
    rows: set[Row], files: list[Path], sheet: Path, dataset: Path, on_note: OnNote
) -> dict[Row, str]:
    """A row whose file is nowhere in the dataset gets a name that leads to no other file."""
    named = {key: path for key, _ in rows if os.path.exists(path := dataset / key)}  # noqa: PTH110
    hashes = file_hashes(dataset / "*", list(dict.fromkeys([*named.values(), *files])))
    hashes |= {path: digest(numbered_frames(path)) for path in named.values() if path.is_dir()}
    by_id = {file_id(content): path for path, content in reversed(hashes.items())}
    names = {clip_name(path.name) for path in hashes}

    keys, lost = {}, []
    for key, wanted in sorted(rows):
        if file_id(hashes.get(named.get(key, dataset), "")) == wanted:
            keys[key, wanted] = key
        elif moved := by_id.get(wanted):
            moved = moved.relative_to(dataset) if moved.is_relative_to(dataset) else moved
            keys[key, wanted] = moved.as_posix()
        elif path_parts(key)[-1] in names:
            lost.append(key)
            keys[key, wanted] = f"{key} ({wanted})"
    if lost:
        on_note(
            f"{sheet}: {len(lost)} file(s) have changed or gone since the export, such as"
            f" {lost[0]}, so their rows are of no video; to learn a changed file, index it again,"
            " import the sheet, and export it anew"
        )
    return keys

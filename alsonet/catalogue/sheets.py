"""A catalogue as a sheet of captions, and a corrected sheet back into it.

A row has a receipt: a checksum of its caption as exported. So there are three texts, as in a merge:
the row's, the catalogue's, and their base. Once a row is imported, what it said is its base.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from alsonet.captioning.results import as_utf8
from alsonet.catalogue.database import (
    Database,
    Scene,
    changing,
    hidden_scenes,
    relatives_of,
    scenes_where,
)
from alsonet.catalogue.forgetting import was_forgotten
from alsonet.catalogue.rows import correct
from alsonet.catalogue.scanning import File, path_of
from alsonet.common.errors import InputError, print_error, print_warning
from alsonet.common.files import as_cell_path, as_cell_text, digest
from alsonet.data.authorship import FILE_ID, RECEIPT, Mark, file_id
from alsonet.data.clip_names import composed
from alsonet.data.columns import USUAL_COLUMNS, Columns, find_columns, is_header
from alsonet.data.spans import span_of
from alsonet.data.spreadsheets import header_number, read_rows
from alsonet.data.tables import Pair, clean_text, read_sheet, row_pairs

HEADER = ("video", "start", "end", "caption", "expected_cider", "drafted_by", "file_id")
CORRECTED = "corrected #00000000"  # a mark that has lapsed, as that of a corrected draft has
ROUNDING = 0.06  # seconds
NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")

Cells = Sequence[str | float]


class Added(NamedTuple):
    """The columns that a user has added to a sheet."""

    names: Sequence[str]
    cells: dict[int, Cells]  # by scene, where any is filled


def sheet_rows(database: Database, folder: Path, added: Added) -> Iterator[Cells]:
    """A path starts at the sheet's `folder`, if it lies below. A file's copies have one row.

    A deleted file has a row only if a person has written something about it.
    """
    yield (*HEADER, *added.names)
    replaced, hidden = (set(hidden_scenes(database, deleted)) for deleted in (True, False))
    imports = dict(database.execute("select scene, count(*) from imports group by scene"))
    contents = database.execute("select content from files group by content order by min(path)")
    for (content,) in contents.fetchall():
        path, _ = path_of(database, content)
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        for scene in scenes_where(database, "content = ? order by not is_whole, start", content):
            relatives = relatives_of(database, scene.id) if added.cells else ()
            cells = next((added.cells[each] for each in relatives if each in added.cells), None)
            if scene.id in replaced or (scene.id in hidden and not (scene.is_corrected or cells)):
                continue
            mark = Mark.of(scene.drafted_by, [scene.caption]) if scene.drafted_by else ""
            # The count keeps this export's rows apart from those that were imported before.
            receipt = f"({_checksum(scene.caption)}-{imports.get(scene.id, 0)})"
            yield (
                as_cell_path(as_utf8(name.as_posix())),
                *(("", "") if scene.is_whole else (scene.start or 0, scene.end or 0)),
                as_cell_text(scene.caption),
                "" if scene.expected_cider is None else round(scene.expected_cider, 1),
                f"{CORRECTED if scene.is_corrected else mark or 'none #00000000'} {receipt}",
                file_id(content),
                *(cells or [""] * len(added.names)),
            )


def added_columns(database: Database, path: Path) -> Added:
    """Of a sheet that an export is to replace. It is an error if anything else would be lost."""
    if not (path.exists() and path.stat().st_size):
        return Added([], {})
    mend = "so it is left as it is; import it, or export to another file"
    try:
        rows = read_rows(path, is_header)
        if (top := header_number(rows, is_header)) == max(rows, default=0):  # it has no rows
            return Added([], {})
        sheet = _Sheet(database, path, partial(row_pairs, rows, path, needs_header=True))
        edits = sheet.edits()
        header = rows[top] if top else []
        ours = {
            n for role, n in (find_columns(header, USUAL_COLUMNS) or {}).items() if role in HEADER
        }
        places = [n for n, name in enumerate(header) if n not in ours and name not in HEADER]
        cells: dict[int, Cells] = {}
        is_workbook = path.suffix.lower() == ".xlsx"
        for pair in sheet.pairs:
            row = rows[int(pair.place.removeprefix("row "))]
            own = [row[place] if place < len(row) else "" for place in places]
            if any(own) and (scene := sheet.scene_of(pair)):
                cells[scene.id] = list(map(_typed, own)) if is_workbook else own
    except InputError as error:
        raise InputError(f"{error}. It may hold captions of yours, {mend}") from None
    if count := len(edits.taken) + len(edits.conflicts):
        raise InputError(f"{path}: has {count} caption(s) that the catalogue lacks, {mend}")
    if is_workbook and _holds_more_than_a_table(path):
        raise InputError(
            f"{path}: has formulas, dates, comments or further worksheets; take another file"
        )
    return Added([header[place] for place in places], cells)


def _typed(cell: str) -> str | float:
    return float(cell) if NUMBER.fullmatch(cell) else f"'{cell}" if cell[:1] == "=" else cell


def _holds_more_than_a_table(path: Path) -> bool:
    import openpyxl  # slow to import

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True).worksheets
        kinds = [
            {c.data_type for row in s.rows for c in row if c.value is not None} for s in sheets
        ]
        has_comments = any("comments" in name.lower() for name in ZipFile(file).namelist())
    return has_comments or sum(map(bool, kinds)) > 1 or any(each & {"f", "d"} for each in kinds)


def take_corrections(database: Database, sheet: Path) -> int:
    """Says how many captions have changed. A bad row stops all, and a conflict only itself."""
    with changing(database):
        own = _Sheet(database, sheet, partial(read_sheet, sheet, needs_header=True))
        edits = own.edits()
        if emptied := [p.place for p in own.pairs if not p.text and p.mark.startswith(CORRECTED)]:
            print_warning(
                f"{sheet}: an empty cell undoes no correction, as in {emptied[0]}; type another"
            )
        for scene, pair in edits.taken:
            if scene.is_corrected:
                print_warning(f"{sheet}: {pair.place} replaces the correction {scene.caption!r}")
            correct(database, scene.id, pair.text)
        database.executemany("replace into imports values (?, ?, ?)", edits.bases)
    conflicts = [
        f"{sheet}: {pair.place} says {pair.text!r}, but {pair.key} was corrected to"
        f" {scene.caption!r} meanwhile, which is kept"
        for scene, pair in edits.conflicts
    ]
    for conflict in conflicts[:-1]:
        print_error(InputError(conflict))
    if conflicts:
        raise InputError(
            f"{conflicts[-1]}; to take a row's caption, empty its drafted_by and import again."
            f" {len(edits.taken)} other caption(s) are corrected"
        )
    return len(edits.taken)


class _Row(NamedTuple):
    scene: Scene
    pair: Pair
    source: str  # stands for this sheet, and the export that the row is of
    exported: str | None  # the checksum in its receipt
    imported: str | None  # the checksum of what it said at its last import

    @property
    def is_edited(self) -> bool:
        scene, pair = self.scene, self.pair
        if pair.text in _garblings(scene.caption):
            return False
        if not (scene.is_corrected or pair.drafted_by):  # a person's, as in a rebuilt catalogue
            return bool(pair.mark) or pair.text != scene.caption
        if base := self.imported or self.exported:
            return _checksum(pair.text) != base
        if pair.drafted_by:  # a mark with no receipt knows only the words
            has_its_words = Mark.of("", [pair.text]) == Mark.of("", [scene.caption])
            return has_its_words and pair.text != scene.caption and not scene.is_corrected
        return True

    @property
    def is_overtaken(self) -> bool:
        """The scene has had a correction that whoever edited this row did not see."""
        is_seen = _checksum(self.scene.caption) == (self.imported or self.exported)
        return bool(self.scene.is_corrected and self.pair.mark and not is_seen)

    @property
    def is_as_exported(self) -> bool:
        return _checksum(self.pair.text) == self.exported


@dataclass
class _Edits:
    taken: list[tuple[Scene, Pair]] = field(default_factory=list)
    conflicts: list[tuple[Scene, Pair]] = field(default_factory=list)
    bases: list[tuple[int, str, str]] = field(default_factory=list)  # rows of `imports`


class _Sheet:
    def __init__(
        self, database: Database, path: Path, read: Callable[[Columns], list[Pair]]
    ) -> None:
        self._database, self._path, self._place = database, path, path.resolve()
        try:  # a column such as `caption 2` is then one that the user has added
            self.pairs = read(Columns(caption="caption"))
        except InputError:  # it lacks that column, or else has a fault that this finds too
            self.pairs = read(USUAL_COLUMNS)

    def edits(self) -> _Edits:
        rows, edits = list(self._rows()), _Edits()
        edited = [row for row in rows if row.is_edited]
        # A row that is as exported again was typed back; unless an older copy of the sheet has been
        # saved over this one, which would have undone every imported edit.
        is_same_sheet = len(edited) == 1 or any(
            row.imported and not (row.is_as_exported or row.is_edited) for row in rows
        )
        is_copy = not is_same_sheet and any(row.imported and row.is_as_exported for row in edited)
        pictures: dict[int, Pair] = {}
        for row in edited:
            scene, pair = row.scene, row.pair
            self._require_own_name(scene, pair)
            other = pictures.setdefault(min(relatives_of(self._database, scene.id)), pair)
            if other.text != pair.text:
                raise self._twice(other, pair)
            is_news = not (scene.is_corrected and _checksum(scene.caption) == _checksum(pair.text))
            if is_news and (row.is_overtaken or (is_copy and row.imported)):
                edits.conflicts.append((scene, pair))
                continue
            edits.taken += [(scene, pair)] * (is_news and other is pair)
            edits.bases.append((scene.id, row.source, _checksum(pair.text)))
        return edits

    def _rows(self) -> Iterator[_Row]:
        imports = {row[:2]: row[2] for row in self._database.execute("select * from imports")}
        seen: dict[tuple[int, str], Pair] = {}
        for pair in (pair for pair in self.pairs if pair.text):
            if pair.file_id and pair.mark and not FILE_ID.fullmatch(pair.file_id):
                raise InputError(f"{self._path}: {pair.place}: its file_id is damaged or cut short")
            receipt = RECEIPT.search(pair.mark)
            exported = receipt[1][:8] if receipt else None
            try:
                scene = self.scene_of(pair)
            except InputError:
                if pair.drafted_by and exported in (None, _checksum(pair.text)):
                    continue  # a model's caption is no loss
                raise
            if scene:
                source = digest((), ascii(self._place), receipt[1] if receipt else pair.mark)[:16]
                other = seen.setdefault((scene.id, source), pair)
                if other.text != pair.text and not (other.drafted_by and pair.drafted_by):
                    raise self._twice(other, pair)
                yield _Row(scene, pair, source, exported, imports.get((scene.id, source)))

    def scene_of(self, pair: Pair) -> Scene | None:
        """By its file_id, or else its path. None if the file has been forgotten."""
        where, has_id = f"{self._path}: {pair.place}", FILE_ID.fullmatch(pair.file_id)
        start = pair.file_id[1:] if has_id else self._content_at(pair, where)
        near, times = "is_whole", tuple[float, ...]()
        if span := span_of(pair, self._path):
            near, times = f"max(abs(start - ?), abs(end - ?)) < {ROUNDING}", span
        own, ends = "content between ? and ?", (start, f"{start}~")
        for scene in scenes_where(self._database, f"{own} and {near} order by -id", *ends, *times):
            return scene
        if has_id and was_forgotten(self._database, pair.file_id):
            return None
        if has_id and not scenes_where(self._database, own, *ends):
            raise InputError(
                f"{where}: the catalogue has no file with the file_id of {pair.key}; if the caption"
                " suits the file that has this name now, empty its file_id"
            )
        raise InputError(f"{where}: {pair.key} has no scene with that start and end")

    def _content_at(self, pair: Pair, where: str) -> str:
        """Of the file that is there now, or else of the last that was."""
        named = self._path.parent.resolve() / pair.key
        if not (known := self._paths.get(_spelling(named))):
            raise InputError(
                f"{where}: the catalogue has no file {pair.key}; its path must be whole, or start"
                " at the sheet's folder"
            )
        path, content, stamp = known
        with suppress(OSError):
            if not (file := File.at(Path(os.fsdecode(path)))).is_as(stamp):
                content = file.content()
        if not self._database.execute(
            "select 1 from files where content = ?", [content]
        ).fetchone():
            raise InputError(f"{where}: {pair.key} has changed; index it, and then import again")
        return content

    @cached_property
    def _paths(self) -> dict[str, tuple[bytes, str, str]]:
        ask = "select path, content, stamp from files order by not is_absent, rowid"
        return {_spelling(os.fsdecode(row[0])): row for row in self._database.execute(ask)}

    def _require_own_name(self, scene: Scene, pair: Pair) -> None:
        """If only some columns were sorted, a row has one file's path and another's id."""
        ask = "select path from files where content = ?"
        paths = [path for (path,) in self._database.execute(ask, [scene.content])]
        names = {Path(_spelling(os.fsdecode(path))).name.strip() for path in paths}
        named = _spelling(self._path.parent.resolve() / pair.key)
        is_suspect = pair.file_id and f"({_checksum(pair.text)}-" not in pair.mark and all(paths)
        if is_suspect and Path(named).name.strip() not in names and named in self._paths:
            raise InputError(
                f"{self._path}: {pair.place}: its file_id is not that of {pair.key}; were only some"
                " of the columns sorted?"
            )

    def _twice(self, first: Pair, second: Pair) -> InputError:
        return InputError(f"{self._path}: {first.place} and {second.place} caption one scene")


def _spelling(path: str | Path) -> str:
    return composed(as_utf8(os.path.normpath(path)))


def _checksum(caption: str) -> str:
    """Of all that a person can see in a cell."""
    return f"{zlib.crc32(composed(clean_text(caption)).encode()):08x}"


def _garblings(caption: str) -> set[str]:
    """What Excel makes of it, if it reads UTF-8 as Windows-1252, or saves it so."""
    forms = caption.encode(), caption.encode("cp1252", "replace")
    return {clean_text(each.decode("cp1252", "ignore")) for each in forms} - {caption}

"""Read files that pair ids with texts: text tables, workbooks, JSON and JSON Lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from alsonet.common.errors import InputError
from alsonet.common.files import as_cell_text
from alsonet.data.authorship import FILE_ID, Mark
from alsonet.data.columns import (
    USUAL_COLUMNS,
    Columns,
    caption_columns,
    find_columns,
    flat_record,
    is_header,
    plain_name,
    texts_in,
)
from alsonet.data.folders import CLIP_SUFFIXES
from alsonet.data.json_files import DOCUMENT_SUFFIXES, Document, read_documents
from alsonet.data.spreadsheets import (
    DAMAGED_ID,
    FORMULA_ERROR,
    UNSEEN_SECONDS,
    Rows,
    header_number,
    read_rows,
)

MAX_TEXT_LENGTH = 5000
TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,3}):(?=[0-5]\d(?!\d)))?(\d{1,6}(?:[.,]\d*)?)")
TIMING = re.compile(r"(start|begin|end|stop)(time|s|sec|seconds|ms|frame)?|from|offset|timestamp")

OnNote = Callable[[str], object]


class Pair(NamedTuple):
    place: str  # such as "row 4"
    key: str
    text: str  # empty where the file has none
    split: str = ""
    start: str = ""
    end: str = ""
    drafted_by: str = ""  # the model that wrote this text
    file_id: str = ""
    mark: str = ""  # all that its cell `drafted_by` holds
    is_correction: bool = False  # a person's text, in a file that a model began
    replaces_draft: bool = False  # and in place of that model's


DETAILS = Pair._fields[3:-3]  # each is named as its column is


def read_pairs(path: Path, columns: Columns = USUAL_COLUMNS) -> list[Pair]:
    """Each id and its text. A row with an id alone is an error."""
    pairs = read_sheet(path, columns, needs_header=False)
    for pair in pairs:
        if not pair.text:
            raise InputError(f"{path}: {pair.place} is not an id and a text: {pair.key[:60]!r}")
    return pairs


def read_sheet(
    path: Path, columns: Columns, needs_header: bool, on_note: OnNote | None = None
) -> list[Pair]:
    """Blank rows and `#` comments are skipped. So are a header and any title above it."""
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return document_pairs(read_documents(path), path, columns)
    return row_pairs(
        read_rows(path, partial(is_header, columns=columns)), path, columns, needs_header, on_note
    )


def row_pairs(
    rows: Rows, path: Path, columns: Columns, needs_header: bool, on_note: OnNote | None = None
) -> list[Pair]:
    top = header_number(rows, partial(is_header, columns=columns))
    first = next(iter(rows.values()), [])
    if top is None and first and (needs_header or columns != USUAL_COLUMNS):
        suffix = Path(first[0]).suffix.lower()
        starts_with_a_video = suffix in CLIP_SUFFIXES and len(first) <= 2
        if not starts_with_a_video:
            raise _no_columns(path, first, columns)
    header = rows[top] if top else ["", ""]
    places = find_columns(header, columns) or {"video": 0, "caption": 1}
    for role, chosen in dict(columns).items():
        if role in DETAILS and chosen not in (None, "none") and role not in places:
            raise InputError(f"{path}: has no column '{chosen}'")

    captions = caption_columns(header, places["caption"], columns)

    def pairs(number: int, cells: list[str]) -> list[Pair]:
        if len(cells) > len(header):
            raise InputError(
                f"{path}: row {number} has {len(cells)} columns, not {len(header)}; put quotation"
                " marks around a caption that holds the separator, or name the columns in a header"
            )
        cells = cells + [""] * (len(header) - len(cells))
        key, *details = (cells[places[r]] if r in places else "" for r in ("video", *DETAILS))
        texts = texts_in([cells[place] for place in captions], f"{path}: row {number}") or [""]
        return [_pair(f"row {number}", key, text, details) for text in texts]

    body = {n: cells for n, cells in rows.items() if n > (top or 0) and cells != header}
    checked = checked_pairs((pair for row in body.items() for pair in pairs(*row)), path)
    if on_note and "start" not in places and columns.start is None:
        _check_unused_times(path, header, places["video"], body, on_note)
    if on_note and (after := max(captions) + 1) < len(header) and after not in places.values():
        column = {number: cells[after] for number, cells in body.items() if after < len(cells)}
        _note_spills(path, header[after], column, on_note)
    return checked


def _pair(place: str, key: str, text: str, details: Iterable[str]) -> Pair:
    split, start, end, mark, file_id = map(str.strip, details)
    return Pair(place, key, text, split, start, end, mark, file_id, mark)


def _check_unused_times(
    path: Path, header: list[str], video_column: int, body: Rows, on_note: OnNote
) -> None:
    """Rows of one video at different times describe its parts, and never the whole."""
    for column in (n for n, cell in enumerate(header) if TIMING.fullmatch(plain_name(cell))):
        times: dict[str, str] = {}
        for number, cells in body.items():
            if max(column, video_column) < len(cells) and TIME.fullmatch(
                time := cells[column].removesuffix(UNSEEN_SECONDS)
            ):
                video = cells[video_column]
                if times.setdefault(video, time) != time:
                    raise InputError(
                        f"{path}: row {number}: {video} has rows at several times in the column"
                        f" '{header[column]}', but a span needs the columns start and end; give"
                        " both, or rename the column if each row describes the whole video"
                    )
        on_note(
            f"{path}: the column '{header[column]}' is not used, so each row is of a whole video;"
            " a span needs the columns start and end"
        )
        return


def _note_spills(path: Path, name: str, column: dict[int, str], on_note: OnNote) -> None:
    """A separator inside a caption without quotation marks pushes its rest into the next column."""
    if rows := [number for number, cell in column.items() if any(map(str.isalpha, cell))]:
        on_note(
            f"{path}: the column '{name}' is not used, but {len(rows)} row(s) have text there,"
            f" such as row {rows[0]}: {column[rows[0]][:40]!r}; if that is the rest of a caption,"
            " put quotation marks around the whole"
        )


def document_pairs(documents: Iterable[Document], path: Path, columns: Columns) -> list[Pair]:
    return checked_pairs((p for each in documents for p in _pairs_of(each, columns)), path)


def clean_text(text: str) -> str:
    """On one line, without byte order marks and halves of surrogate pairs."""
    return " ".join(re.sub("[\ufeff\ud800-\udfff]", " ", text).split())


def _pairs_of(document: Document, columns: Columns) -> Iterator[Pair]:
    """From a list of records, COCO's `annotations`, or an object of id to caption or captions."""
    path, content = document
    if isinstance(content, dict) and isinstance(content.get("annotations"), list):
        content = content["annotations"]
    if isinstance(content, dict) and not _is_record(content, columns):
        for key, value in content.items():
            texts = texts_in(value, f"{path}: entry {key!r}") or [""]
            yield from (Pair(f"entry '{key}'", key, text) for text in texts)
        return
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}: entry {number} is not an object with a video and a caption")
        record = flat_record(record)
        places, values = find_columns(list(record), columns), list(record.values())
        if places is None:
            raise _no_columns(path, list(record), columns, f"entry {number}")
        found = (values[places[r]] if r in places else None for r in ("video", *DETAILS))
        key, *details = ("" if value is None else str(value) for value in found)
        cells = [values[n] for n in caption_columns(list(record), places["caption"], columns)]
        for text in texts_in(cells, f"{path}: entry {number}") or [""]:
            yield _pair(f"entry {number}", key, text, details)


def _is_record(content: dict[str, Any], columns: Columns) -> bool:
    """As a file of JSON Lines with one line is."""
    places = find_columns(list(content), columns)
    return places is not None and isinstance(list(content.values())[places["video"]], str | int)


def checked_pairs(pairs: Iterable[Pair], path: Path) -> list[Pair]:
    checked = []
    for pair in pairs:
        place, key, text = pair[:3]
        key, text = clean_text(key) if not key.isprintable() else key.strip(), clean_text(text)
        if not key and not text:
            continue
        if not key:
            raise InputError(f"{path}: {place} is not an id and a text: {text[:60]!r}")
        if DAMAGED_ID.fullmatch(key) and not FILE_ID.fullmatch(pair.file_id):
            raise InputError(
                f"{path}: {place}: a spreadsheet has replaced the id by {key};"
                " format the column as text and type the id again"
            )
        if FORMULA_ERROR.fullmatch(text):
            raise InputError(
                f"{path}: {place}: a spreadsheet has replaced the caption by {text};"
                " type it again, with an apostrophe in front"
            )
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(f"{path}: {place} is over the limit of {MAX_TEXT_LENGTH} characters")
        text = text[1:] if as_cell_text(text[1:]) == text else text  # without its guard
        checked.append(pair._replace(key=key, text=text))
    if not checked:
        raise InputError(f"{path}: holds no rows of an id and a text")
    if not any(pair.drafted_by for pair in checked):
        return checked
    return [with_author(pair, Mark.parse(pair.drafted_by)) for pair in checked]


def with_author(pair: Pair, mark: Mark) -> Pair:
    model = mark.author_of(pair.text)
    return pair._replace(
        drafted_by=model, is_correction=not model, replaces_draft=bool(mark.model and not model)
    )


def _no_columns(
    path: Path, names: list[str], columns: Columns, place: str = "the first row"
) -> InputError:
    return InputError(
        f"{path}: needs one column '{columns.video or 'video'}' and one"
        f" '{columns.caption or 'caption'}', but {place} has {', '.join(names)[:80]!r};"
        " give other names in the setting `columns`, or to a command with --video-column"
        " and --caption-column"
    )

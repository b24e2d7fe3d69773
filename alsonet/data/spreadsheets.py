"""The cells of a text table or a workbook, in rows numbered as a spreadsheet numbers them."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import MAX_TEXT_BYTES, read_text
from alsonet.data.authorship import FILE_ID
from alsonet.data.columns import plain_name

MAX_LINE_LENGTH = 20_000
MAX_CELL_LINES = 50
MAX_COLUMNS, MAX_ROWS = 256, 2**20
HEADER_ROWS = 10  # how far down a header may stand, below a title

UNSEEN_SECONDS = ":--"  # ends a time whose cell shows hours and minutes alone
EMPTY_OR_COMMENT = re.compile(r'[ \t,;|"\x1a]*$|#( |#|$)|"?sep=."?$')
# What a spreadsheet makes of a text that begins with - or =; and of an id that is a long number.
FORMULA_ERROR = re.compile(r"#[A-ZÀ-Þ¿¡/0]+[?!]|#N/A|Err:\d+")
DAMAGED_ID = re.compile(rf"{FORMULA_ERROR.pattern}|=.*|\d[.,]\d+E\+\d+")

Rows = dict[int, list[str]]
IsHeader = Callable[[list[str]], bool]


def read_rows(path: Path, is_header: IsHeader) -> Rows:
    """The rows that hold something, without their trailing empty cells."""
    if path.suffix.lower() == ".xlsx":
        return _workbook_rows(path, is_header)
    lines = _lines(path)
    records = list(_records(lines, _separator(lines, is_header)))
    rows = {number: cells for number, cells in enumerate(map(_trimmed, records), 1) if cells}
    if lines[-1].strip() and (top := header_number(rows, is_header)):
        # Each row that we write has a mark after its caption, and ends in a line break.
        places = {plain_name(name): place for place, name in enumerate(rows[top])}
        mark, last = places.get("draftedby", -1), max(rows)
        if mark >= 0 and len(records[last - 1]) <= max(mark, places.get("fileid", 0)):
            raise InputError(
                f"{path}: is cut short in row {last}; if that is whole, end it with a line break"
            )
    return rows


def read_separator(path: Path, is_header: IsHeader) -> str:
    return _separator(_lines(path), is_header)


def header_number(rows: Rows, is_header: IsHeader) -> int | None:
    return next((number for number in list(rows)[:HEADER_ROWS] if is_header(rows[number])), None)


def _lines(path: Path) -> list[str]:
    lines = re.split(r"\r\n|\n|\r", read_text(path))
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"{path}: line {number} is over the limit of {MAX_LINE_LENGTH} characters"
            )
    return lines


def _is_skipped(line: str) -> bool:
    """No row of a catalogue's export is a comment, whatever its file is called."""
    return bool(EMPTY_OR_COMMENT.match(line)) and not FILE_ID.search(line)


def _separator(lines: list[str], is_header: IsHeader) -> str:
    """A header's mark; else a tab if most lines have one; else what usually follows the id."""
    lines = [line for line in lines if not _is_skipped(line)]
    for mark, line in product("\t,;|", lines[:HEADER_ROWS]):
        if is_header(line.split(mark)):
            return mark
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"
    marks = (re.match(r"\s*[^\s,;|]+\s*?([,;|]| (?![ ,;|]))", line) for line in lines)
    return Counter(mark[1] if mark else " " for mark in marks).most_common(1)[0][0]


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    start = 0
    while start < len(lines):
        line, used = lines[start], 1
        if _is_skipped(line):
            yield []
        elif separator == " ":
            is_comment = line.startswith("#") and not DAMAGED_ID.fullmatch(line.split()[0])
            yield [] if is_comment else line.split(maxsplit=1)
        else:
            used = _record_lines(lines[start : start + MAX_CELL_LINES], separator)
            record = " ".join(lines[start : start + used])
            yield next(csv.reader([record], delimiter=separator, skipinitialspace=True))
        start += used


def _record_lines(lines: list[str], separator: str) -> int:
    """How many lines the first record takes. A stray quotation mark swallows no later row."""
    if '"' not in lines[0]:
        return 1
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        cells = next(reader)
    except csv.Error:
        return 1
    return 1 if any("\t" in cell and "\n" in cell for cell in cells) else reader.line_num


def _workbook_rows(path: Path, is_header: IsHeader) -> Rows:
    """The one sheet that has a header. Numbers puts a summary sheet in front of it."""
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: unpacks to more than {MAX_TEXT_BYTES // 2**20} MB")
        sheets = {}
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs declare a wrong size
                found = zip(range(1, MAX_ROWS + 1), sheet.rows, strict=False)
                rows = {n: _trimmed(list(map(_cell_text, row[:MAX_COLUMNS]))) for n, row in found}
                sheets[sheet.title] = {number: cells for number, cells in rows.items() if cells}
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # zip, XML and openpyxl each raise their own kinds
        raise InputError(f"{path}: not a workbook, or cut short ({first_line(error)})") from None
    titled = [title for title, rows in sheets.items() if header_number(rows, is_header)]
    if len(titled) > 1:
        raise InputError(f"{path}: both '{titled[0]}' and '{titled[1]}' hold captions; keep one")
    return sheets[titled[0]] if titled else max(sheets.values(), key=len, default={})


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if not isinstance(value, timedelta):
        return "" if value is None else str(value)
    minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
    clock = "{:.0f}:{:02.0f}".format(*divmod(minutes, 60))
    if minutes and not seconds and "s" not in cell.number_format.lower():
        return clock + UNSEEN_SECONDS
    return f"{clock}:{seconds:06.3f}".removesuffix(".000")


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells

"""Read files that pair an id with a text, one pair a line."""

import csv
import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

from alsonet.common.errors import InputError
from alsonet.common.files import read_text

MAX_TEXT_LENGTH = 2000
HEADER_LINES = 10  # how far down a header may stand, below a title
ID_HEADERS = {"id", "vid", "video", "videoid", "videoname", "clip", "clipid", "name", "imageid"}
TEXT_HEADERS = {"caption", "captions", "sentence", "description", "prediction", "reference", "text"}


class Pair(NamedTuple):
    line: int
    key: str
    text: str


def read_pairs(path: Path) -> list[Pair]:
    """The pairs of a file separated by tabs, commas, semicolons, bars or spaces.

    Blank rows and `#` comments are skipped. So are a header and any title above it.
    """
    lines = {
        number: line
        for number, line in enumerate(re.split(r"\r\n|\n|\r", read_text(path)), 1)
        if line.strip(' \t,;|"\x1a') and not re.match(r"#(\s|#|$)|sep=.$", line)
    }
    separator = _separator(list(lines.values()))
    rows = {number: _cells(path, number, line, separator) for number, line in lines.items()}
    columns, width = (0, 1), 2
    for number, cells in list(rows.items())[:HEADER_LINES]:
        if found := _header_columns(cells):
            columns, width = found, len(cells)
            rows = {later: row for later, row in rows.items() if later > number}
            break
    if not rows:
        raise InputError(f"{path}: holds no lines of an id and a text")

    pairs = []
    for number, cells in rows.items():
        if len(cells) > width:
            raise InputError(
                f"{path}: line {number} has {len(cells)} columns, not {width}; put quotation marks"
                f" around a caption that holds {separator!r}, or name the columns in a header"
            )
        if len(cells) <= max(columns) or not all(cells[c] for c in columns):
            raise InputError(
                f"{path}: line {number} is not an id and a text, separated by {separator!r}:"
                f" {lines[number][:60]!r}"
            )
        pairs.append(Pair(number, cells[columns[0]], " ".join(cells[columns[1]].split())))
    return pairs


def _separator(lines: list[str]) -> str:
    """A tab if most lines have one; else a header's mark; else what usually follows the id."""
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"
    for mark, line in product(",;|", lines[:HEADER_LINES]):
        if _header_columns(line.split(mark)):
            return mark
    marks = (re.match(r"\s*[^\s,;|]+\s*?([,;|]| (?![ ,;|]))", line) for line in lines)
    return Counter(mark[1] if mark else " " for mark in marks).most_common(1)[0][0]


def _cells(path: Path, number: int, line: str, separator: str) -> list[str]:
    if len(line) > MAX_TEXT_LENGTH:
        raise InputError(f"{path}: line {number} is over the limit of {MAX_TEXT_LENGTH} characters")
    if separator == " ":
        return line.split(maxsplit=1)
    # Line by line, so that a stray quotation mark cannot swallow the lines below it.
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _header_columns(cells: list[str]) -> tuple[int, int] | None:
    names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    ids = [column for column, name in enumerate(names) if name in ID_HEADERS]
    texts = [column for column, name in enumerate(names) if name in TEXT_HEADERS]
    if len(ids) == 1 and len(texts) == 1:
        return ids[0], texts[0]
    return (0, 1) if len(ids) == len(cells) == 2 else None  # a name map's header

"""Read files that pair ids with texts: text tables, workbooks, JSON and JSON Lines."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from alsonet.common.errors import InputError
from alsonet.common.pictures import PICTURE_SUFFIXES
from alsonet.datasets.documents import DOCUMENT_SUFFIXES, Document, read_documents
from alsonet.datasets.names import DAMAGED_ID, VIDEO_SUFFIXES
from alsonet.datasets.rows import Rows, header_number, read_rows
from alsonet.datasets.settings import Columns

MAX_TEXT_LENGTH = 5000
# The first name of each wins. Without it, a header may hold just one of the others.
USUAL_NAMES = {
    "video": "video videoid videoname videofile videos clip clipid file filename path imageid"
    " vid name id",
    "caption": "caption captions sentence description prediction reference text",
    "split": "split subset",
}
USUAL_COLUMNS = Columns()


class Pair(NamedTuple):
    place: str  # such as "row 4"
    key: str
    text: str  # empty where the file has none
    split: str = ""


def read_pairs(path: Path, columns: Columns = USUAL_COLUMNS) -> list[Pair]:
    """Each id and its text. A row with an id alone is an error."""
    pairs = read_sheet(path, columns, needs_header=False)
    for pair in pairs:
        if not pair.text:
            raise InputError(f"{path}: {pair.place} is not an id and a text: {pair.key[:60]!r}")
    return pairs


def read_sheet(path: Path, columns: Columns, needs_header: bool) -> list[Pair]:
    """Blank rows and `#` comments are skipped. So are a header and any title above it."""
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return document_pairs(read_documents(path), path, columns)
    return row_pairs(
        read_rows(path, partial(is_header, columns=columns)), path, columns, needs_header
    )


def row_pairs(rows: Rows, path: Path, columns: Columns, needs_header: bool) -> list[Pair]:
    top = header_number(rows, partial(is_header, columns=columns))
    first = next(iter(rows.values()), [])
    if top is None and first and (needs_header or columns != USUAL_COLUMNS):
        suffix = Path(first[0]).suffix.lower()
        starts_with_a_video = suffix in VIDEO_SUFFIXES | PICTURE_SUFFIXES and len(first) <= 2
        if not starts_with_a_video:
            raise _no_columns(path, first, columns)
    header = rows[top] if top else ["", ""]
    places = _find_columns(header, columns) or {"video": 0, "caption": 1}
    if columns.split and "split" not in places:
        raise InputError(f"{path}: has no column '{columns.split}'")

    def pair(number: int, cells: list[str]) -> Pair:
        if len(cells) > len(header):
            raise InputError(
                f"{path}: row {number} has {len(cells)} columns, not {len(header)}; put quotation"
                " marks around a caption that holds the separator, or name the columns in a header"
            )
        found = {role: cells[place] for role, place in places.items() if place < len(cells)}
        return Pair(f"row {number}", *(found.get(role, "") for role in USUAL_NAMES))

    body = ((number, cells) for number, cells in rows.items() if number > (top or 0))
    return _checked((pair(number, cells) for number, cells in body if cells != header), path)


def document_pairs(documents: Iterable[Document], path: Path, columns: Columns) -> list[Pair]:
    return _checked((p for each in documents for p in _pairs_of(each, columns)), path)


def is_header(cells: list[str], columns: Columns = USUAL_COLUMNS) -> bool:
    if _find_columns(cells, columns):
        return True
    ids = USUAL_NAMES["video"].split()
    return len(cells) == 2 and all(plain_name(cell) in ids for cell in cells)  # a name map's


def plain_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def clean_text(text: str) -> str:
    """On one line, without byte order marks and halves of surrogate pairs."""
    return " ".join(re.sub("[\ufeff\ud800-\udfff]", " ", text).split())


def _find_columns(header: list[str], columns: Columns) -> dict[str, int] | None:
    names, places = list(map(plain_name, header)), {}
    for role, chosen in dict(columns).items():
        best, *others = [plain_name(chosen)] if chosen else USUAL_NAMES[role].split()
        found = [n for n, name in enumerate(names) if name == best]
        if not found:  # beside another candidate, `id` numbers the rows
            found = [n for n, name in enumerate(names) if name in others]
            found = [n for n in found if names[n] != "id"] or found
        if len(found) == 1:
            places[role] = found[0]
    return places if "video" in places and "caption" in places else None


def _pairs_of(document: Document, columns: Columns) -> Iterator[Pair]:
    """From a list of records, COCO's `annotations`, or an object of id to caption or captions."""
    path, content = document
    if isinstance(content, dict) and isinstance(content.get("annotations"), list):
        content = content["annotations"]
    if isinstance(content, dict):
        for key, value in content.items():
            yield from (Pair(f"entry '{key}'", key, text) for text in _texts(value, path, key))
        return
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}: entry {number} is not an object with a video and a caption")
        places, values = _find_columns(list(record), columns), list(record.values())
        if places is None:
            raise _no_columns(path, list(record), columns, f"entry {number}")
        key, texts, split = (values[places[r]] if r in places else None for r in USUAL_NAMES)
        for text in _texts(texts, path, number):
            yield Pair(f"entry {number}", "" if key is None else str(key), text, str(split or ""))


def _texts(value: Any, path: Path, entry: object) -> list[str]:
    items = value if isinstance(value, list) and value else [value or ""]
    texts = [item.get("caption") if isinstance(item, dict) else item for item in items]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{path}: entry {entry!r} holds no caption, but {str(value)[:60]}")
    return [str(text) for text in texts]


def _checked(pairs: Iterable[Pair], path: Path) -> list[Pair]:
    checked = []
    for place, key, text, split in pairs:
        key, text = clean_text(key) if not key.isprintable() else key.strip(), clean_text(text)
        if not key and not text:
            continue
        if not key:
            raise InputError(f"{path}: {place} is not an id and a text: {text[:60]!r}")
        if DAMAGED_ID.fullmatch(key):
            raise InputError(
                f"{path}: {place}: a spreadsheet has replaced the id by {key};"
                " format the column as text and type the id again"
            )
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(f"{path}: {place} is over the limit of {MAX_TEXT_LENGTH} characters")
        checked.append(Pair(place, key, text, split.strip()))
    if not checked:
        raise InputError(f"{path}: holds no rows of an id and a text")
    return checked


def _no_columns(
    path: Path, names: list[str], columns: Columns, place: str = "the first row"
) -> InputError:
    return InputError(
        f"{path}: needs one column '{columns.video or 'video'}' and one"
        f" '{columns.caption or 'caption'}', but {place} has {', '.join(names)[:80]!r};"
        " give other names under `columns` in params.yaml, or to a command with --video-column"
        " and --caption-column"
    )

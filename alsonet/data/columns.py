"""Which columns of a sheet hold the video, the captions and the rest; and a cell's captions."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from alsonet.common.errors import InputError
from alsonet.common.records import Record

# The first name of each wins. Without it, a header may hold just one of the others.
USUAL_NAMES = {
    "video": "video videoid videoname videofile videos clip clipid file filename path imageid"
    " vid name id",
    "caption": "caption captions sentence description prediction reference text",
    "split": "split subset",
    "start": "start starttime startseconds starts begin",
    "end": "end endtime endseconds ends stop",
    "drafted_by": "draftedby",
    "file_id": "fileid",
}

STRUCTURE = re.compile(
    r"""(\[\s*)?\{\s*["'][^"']*["']\s*:"""  # an object, or a list of them
    r"""|\[\s*["'](.*["']\s*\]$|[^"']*["'],\s*["'])"""  # a list of texts, even if cut short
    r"""|\(["'].*["'],.*\)$|\[\]$|\{\}$"""
)
ADJACENT = re.compile(r"""(?<=["'])\s+(?=["'])""")  # NumPy prints a list without commas
TEXT_KEYS = USUAL_NAMES["caption"].split()
TIME_KEYS = {"start", "end", "ranges"}


class Columns(Record):
    """Each column's name in the header. None: one of its usual names."""

    video: str | None = None
    caption: str | None = None
    split: str | None = None
    start: str | None = None  # `none`: the rows are of whole videos, whatever the header says
    end: str | None = None
    drafted_by: str | None = None


USUAL_COLUMNS = Columns()


def is_header(cells: list[str], columns: Columns = USUAL_COLUMNS) -> bool:
    if find_columns(cells, columns):
        return True
    ids = USUAL_NAMES["video"].split()
    return len(cells) == 2 and all(plain_name(cell) in ids for cell in cells)  # a name map's


def plain_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def find_columns(header: list[str], columns: Columns) -> dict[str, int] | None:
    names, places = list(map(plain_name, header)), {}
    for role, chosen in (dict.fromkeys(USUAL_NAMES) | dict(columns)).items():
        best, *others = [plain_name(chosen)] if chosen else USUAL_NAMES[role].split()
        found = [n for n, name in enumerate(names) if name == best]
        if not found:  # beside another candidate, `id` numbers the rows
            found = [n for n, name in enumerate(names) if name in others]
            found = [n for n in found if names[n] != "id"] or found
        if role == "caption" and not chosen:  # `caption 1`, `caption 2` and so on are all captions
            bare = list(map(_unnumbered, names))
            found = found or [n for n, name in enumerate(bare) if name in (best, *others)]
            if len({bare[n] for n in found}) == 1:
                found = found[:1]
        if len(found) == 1:
            places[role] = found[0]
    if not {"start", "end"} <= places.keys():  # one alone means something else
        places = {role: n for role, n in places.items() if role not in ("start", "end")}
    return places if "video" in places and "caption" in places else None


def caption_columns(header: Sequence[str], first: int, columns: Columns) -> list[int]:
    """That column and, unless the user chose it, its namesakes but for a number."""
    if columns.caption:
        return [first]
    names = [_unnumbered(plain_name(cell)) for cell in header]
    found = [n for n, name in enumerate(names) if n == first or (name and name == names[first])]
    return sorted(found, key=lambda n: (len(plain_name(header[n])), plain_name(header[n])))


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789")


def texts_in(value: Any, where: str) -> list[str]:
    """Of a text, a list, or an object with a key such as `text`, at any depth; or of their JSON."""
    if isinstance(value, str) and STRUCTURE.match(value := value.strip()):
        return texts_in(_parse(value, where), where)
    if isinstance(value, str) or not value:
        return [value] if value else []
    if isinstance(value, list | tuple):
        return [text for item in value for text in texts_in(item, where)]
    named = {plain_name(str(k)): v for k, v in value.items()} if isinstance(value, dict) else {}
    if named.keys() & TIME_KEYS:
        raise InputError(f"{where} holds times in its caption; put them in columns start and end")
    for key in (key for key in TEXT_KEYS if key in named):
        return texts_in(named[key], where)
    raise InputError(
        f"{where} holds no caption, but {str(value)[:60]}; put it under the key 'text'"
    )


def _parse(text: str, where: str) -> Any:
    """As JSON, or as Python prints a list."""
    for parse in (json.loads, lambda each: ast.literal_eval(ADJACENT.sub(", ", each))):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    raise InputError(f"{where}: its caption begins as JSON, but is damaged: {text[:60]}")


def flat_record(record: dict[str, Any]) -> dict[str, Any]:
    """A task of Label Studio's full export, as its short export has it. Another is as it was."""
    try:
        results = [
            r
            for each in record["annotations"]
            if not each.get("was_cancelled")
            for r in each["result"]
        ]
        return {**record["data"], "caption": [r["value"] for r in results if "text" in r["value"]]}
    except (AttributeError, KeyError, TypeError):
        return record

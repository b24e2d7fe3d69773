"""JSON documents, from a file or from inside a zip archive."""

import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import MAX_TEXT_BYTES, decode_text, read_text

DOCUMENT_SUFFIXES = (".json", ".jsonl", ".zip")
NOT_SPACE = re.compile(r"\S")


class Document(NamedTuple):
    path: Path  # for a member of an archive, as if the archive were a folder
    content: Any


def read_documents(path: Path, members_like: str = "*") -> list[Document]:
    """JSON Lines become one list, whatever the file's extension."""
    if path.suffix.lower() != ".zip":
        return [Document(path, parse_json(read_text(path), path))]
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if _is_document(Path(m.filename))]
            members = [m for m in members if Path(m.filename).match(members_like)]
            if sum(member.file_size for member in members) > MAX_TEXT_BYTES:
                raise InputError(f"{path}: unpacks to more than {MAX_TEXT_BYTES // 2**20} MB")
            files = [(path / Path(m.filename).name, archive.read(m)) for m in members]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: not a zip archive, or cut short ({first_line(error)})") from None
    return [Document(name, parse_json(decode_text(data, name), name)) for name, data in files]


def parse_json(text: str, path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        content = dict(pairs)
        if len(content) < len(pairs):  # json would keep the last value, in silence
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{path}: the key '{repeated}' stands twice in one object")
        return content

    decoder = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)
    values: list[Any] = []
    place, in_lines = _after_space(text, 0), path.suffix.lower() == ".jsonl"
    try:
        while place < len(text) or not (values or in_lines):
            value, end = decoder.raw_decode(text, place)
            values.append(value)
            place = _after_space(text, end)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {error.lineno}: not JSON, or cut short ({error.msg})"
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not usable JSON ({first_line(error)})") from None
    return values if in_lines or len(values) > 1 else values[0]


def _after_space(text: str, place: int) -> int:
    found = NOT_SPACE.search(text, place)
    return found.start() if found else len(text)


@contextmanager
def laid_out_as(name: str, path: Path) -> Iterator[None]:
    """A missing key or a wrong type, met while walking a document, is the document's fault."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: not {name}'s layout, an entry lacks {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not {name}'s layout ({first_line(error)})") from None


def _is_document(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.name.startswith(".")

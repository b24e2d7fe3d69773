"""Marks that say which model wrote a caption, and that lapse when a person changes its words.

A mark is the model's name and a checksum of each text, as in `alsonet-plus #1c291ca3`.
A catalogue's export adds a receipt, such as `(5f0c8a11-0)`, by which its import knows any edit.
"""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

CHECKSUM = re.compile(r"\s*#([0-9a-f]{8})\b")
RECEIPT = re.compile(r"\s*\(([0-9a-f]{8}-\d+)\)")
FILE_ID = re.compile(r"x[0-9a-f]{16}")  # how a file's hash begins; a letter keeps it text
VTT_NOTE = "NOTE drafted_by "


class Mark(NamedTuple):
    model: str
    checksums: frozenset[str]

    @classmethod
    def of(cls, model: str, texts: Iterable[str]) -> Self:
        return cls(model, frozenset(map(_checksum, texts)))

    @classmethod
    def parse(cls, written: str) -> Self:
        model = CHECKSUM.sub("", RECEIPT.sub("", written)).strip()
        return cls(model, frozenset(CHECKSUM.findall(written)))

    def __str__(self) -> str:
        return " #".join([self.model, *sorted(self.checksums)])

    def author_of(self, text: str) -> str:
        """The model, or nothing if a person has changed the text. A bare name never lapses."""
        return self.model if not self.checksums or _checksum(text) in self.checksums else ""


def file_id(content: str) -> str:
    """What a sheet calls the file that has this hash."""
    return f"x{content[:16]}"


def model_name(model: str) -> str:
    """A repository's name, or a folder's last name, in letters that any format can hold."""
    folder = Path(model).expanduser()
    name = folder.resolve().name if folder.exists() else model
    return re.sub(r"[^\w./-]+", "_", name).lstrip("-") or "model"


def mark_file(subtitles: Path) -> Path:
    """SRT has no comments, so its mark lies in a hidden file beside it."""
    return subtitles.with_name(f".{subtitles.name}.drafted_by")


def _checksum(text: str) -> str:
    """Of the words alone, since editors and spreadsheets change spaces and quotation marks."""
    words = " ".join(re.findall(r"\w+", text.casefold()))
    return f"{zlib.crc32(words.encode()):08x}"

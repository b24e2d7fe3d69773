"""Marks that say which model wrote a caption, and that lapse when a person changes its words.

A mark is the model's name and a checksum of each text, as in `alsonet-plus #1c291ca3`.
"""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

CHECKSUM = re.compile(r"\s*#([0-9a-f]{8})\b")
VTT_NOTE = "NOTE drafted_by "


class Mark(NamedTuple):
    model: str
    checksums: frozenset[str]

    @classmethod
    def of(cls, model: str, texts: Iterable[str]) -> Self:
        return cls(model, frozenset(map(_checksum, texts)))

    @classmethod
    def parse(cls, written: str) -> Self:
        return cls(CHECKSUM.sub("", written).strip(), frozenset(CHECKSUM.findall(written)))

    def __str__(self) -> str:
        return " #".join([self.model, *sorted(self.checksums)])

    def author_of(self, text: str) -> str:
        """The model, or nothing if a person has changed the text. A bare name never lapses."""
        return self.model if not self.checksums or _checksum(text) in self.checksums else ""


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

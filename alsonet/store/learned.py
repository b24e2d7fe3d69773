"""Which clips a model has learned, known by their content and never by their names.

A *print* is a hash of a clip's file or imported features, followed by its span if it has one, as
in `9f86d081884c7d65@1.5-3`. A clip that has neither is known by hashes of its captions.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from pydantic import Field

from alsonet.common.records import StoredRecord

TELLING_CAPTIONS = 3  # different clips may share a sentence or two, but not so many and no other


class Learned(StoredRecord):
    prints: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, prints: Iterable[str]) -> Self:
        return cls(prints=sorted(set(prints)))

    def knows(self, prints: Iterable[str]) -> bool:
        """Whether any is of a clip that was learned, or of a span that overlaps one."""
        return any(
            start < other_end and other_start < end
            for content, start, end in map(parse_print, prints)
            for other_start, other_end in self._spans.get(content, ())
        )

    @cached_property
    def _spans(self) -> dict[str, list[tuple[float, float]]]:
        spans: dict[str, list[tuple[float, float]]] = {}
        for content, start, end in map(parse_print, self.prints):
            spans.setdefault(content, []).append((start, end))
        return spans


def content_print(content: bytes, span: tuple[float, float] | None = None) -> str:
    return hashlib.sha256(content).hexdigest()[:16] + (f"@{span[0]}-{span[1]}" if span else "")


def parse_print(text: str) -> tuple[str, float, float]:
    """Its hash, start and end."""
    if match := re.fullmatch(r"(\w+)@(\d+\.?\d*)-(\d+\.?\d*)", text):
        return match[1], float(match[2]), float(match[3])
    return text, 0, math.inf


def caption_prints(names: Sequence[str], captions: Iterable[str]) -> list[str]:
    """One for each caption under each name, and one for all the captions under any name."""
    plain = (unicodedata.normalize("NFKC", caption).casefold() for caption in captions)
    texts = sorted({" ".join(re.findall(r"\w+", caption)) for caption in plain} - {""})
    keys: list[object] = [(name, text) for name in names for text in texts]
    keys += [texts] * (len(texts) >= TELLING_CAPTIONS)
    return [content_print(ascii(key).encode()) for key in keys]

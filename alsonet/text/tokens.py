"""Split a caption into the words that the model reads and writes."""

import re
import unicodedata

WORD = re.compile(r"\w+(?:['-]\w+)*")
WORD_OR_MARK = re.compile(rf"{WORD.pattern}|\S")


def tokenise(caption: str) -> tuple[str, ...]:
    """Lower case, without punctuation. "man's" and "t-shirt" stay whole."""
    return tuple(WORD.findall(_normalise(caption)))


def tokenise_with_punctuation(sentence: str) -> tuple[str, ...]:
    return tuple(WORD_OR_MARK.findall(_normalise(sentence)))


def _normalise(text: str) -> str:
    lower = unicodedata.normalize("NFKC", text).lower()
    return lower.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")

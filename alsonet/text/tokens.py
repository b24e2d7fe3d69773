"""Split a caption into the words that the model reads and writes."""

import re
import unicodedata

WORD = re.compile(r"\w+(?:['-]\w+)*")


def tokenise(caption: str) -> tuple[str, ...]:
    """Lower case, without punctuation. "man's" and "t-shirt" stay whole."""
    text = unicodedata.normalize("NFKC", caption).lower()
    return tuple(WORD.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))

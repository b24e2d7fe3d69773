"""Whether captions look like English, which the tagger and METEOR need."""

import re
from collections.abc import Sequence
from pathlib import Path

COMMON_WORDS = {"a", "an", "the", "is", "are", "and", "of", "with", "on", "in", "to", "his", "her"}
FEWEST_COMMON = 0.1  # as a share of the words; MSVD's captions have about 0.45
SHORTEST_SENTENCE = 4  # words; a label such as "dog running" says nothing of its language
LAST_LATIN = "\u024f"


def looks_english(captions: Sequence[str]) -> bool:
    split = [re.findall(r"[^\W\d_]+", caption.lower()) for caption in captions]
    letters = "".join(word for words in split for word in words)
    if 2 * sum(letter > LAST_LATIN for letter in letters) > len(letters):
        return False
    words = [word for words in split if len(words) >= SHORTEST_SENTENCE for word in words]
    return sum(word in COMMON_WORDS for word in words) >= FEWEST_COMMON * len(words)


def language_notes(path: Path, captions: Sequence[str]) -> list[str]:
    note = f"{path}: the captions must be English, and these do not look like it"
    return [] if looks_english(captions) else [note]

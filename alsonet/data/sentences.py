"""A plain list of sentences, which has no video; and whether captions look like English."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import digest, read_text
from alsonet.data.clips import Annotations, Clip
from alsonet.data.tables import MAX_TEXT_LENGTH, clean_text

SENTENCES, SENTENCES_FILE = "sentences", "sentences.txt"
FEWEST, VAL_EVERY = 20, 10

COMMON_WORDS = {"a", "an", "the", "is", "are", "and", "of", "with", "on", "in", "to", "his", "her"}
FEWEST_COMMON = 0.1  # as a share of the words; MSVD's captions have about 0.45
SHORTEST_SENTENCE = 4  # words; a label such as "dog running" says nothing of its language
LAST_LATIN = "\u024f"


def read_sentences(path: Path) -> Annotations:
    """Each distinct line is a clip. None is for testing, which needs video."""
    lines = list(map(clean_text, unicodedata.normalize("NFC", read_text(path)).splitlines()))
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{path}: line {number} is over the limit of {MAX_TEXT_LENGTH} characters"
            )
    counts = Counter(line for line in lines if any(map(str.isalpha, line)) and line[0] != "#")
    if len(counts) < FEWEST:
        raise InputError(
            f"{path}: {len(counts)} different sentence(s), one a line, but training needs {FEWEST}"
        )
    named = sorted((digest((), line)[:16], line) for line in counts)
    clips = [
        Clip(name, "train" if number % VAL_EVERY else "val", (line,) * counts[line])
        for number, (name, line) in enumerate(named)
    ]
    return Annotations(SENTENCES, clips, language_notes(path, list(counts)))


def language_notes(path: Path, captions: Sequence[str]) -> list[str]:
    note = f"{path}: the captions must be English, and these do not look like it"
    return [] if looks_english(captions) else [note]


def looks_english(captions: Sequence[str]) -> bool:
    split = [re.findall(r"[^\W\d_]+", caption.lower()) for caption in captions]
    letters = "".join(word for words in split for word in words)
    if 2 * sum(letter > LAST_LATIN for letter in letters) > len(letters):
        return False
    words = [word for words in split if len(words) >= SHORTEST_SENTENCE for word in words]
    return sum(word in COMMON_WORDS for word in words) >= FEWEST_COMMON * len(words)

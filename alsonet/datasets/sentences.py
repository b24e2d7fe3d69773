"""A plain list of sentences, which has no video."""

import unicodedata
from collections import Counter
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import digest, read_text
from alsonet.datasets.clip import Annotations, Clip
from alsonet.datasets.language import language_notes
from alsonet.datasets.tables import MAX_TEXT_LENGTH, clean_text

SENTENCES, SENTENCES_FILE = "sentences", "sentences.txt"
FEWEST, VAL_EVERY = 20, 10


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

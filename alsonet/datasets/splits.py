"""Which split a clip belongs to."""

import hashlib
import re
from pathlib import Path

from alsonet.datasets.clip import Split

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
}
HELD_OUT_SHARE = 0.1  # for each of val and test


def split_in_name(path: Path) -> Split | None:
    """The split that a file's name gives, if it gives just one."""
    words = re.findall("[a-z]+", path.name.lower())
    found = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return found.pop() if len(found) == 1 else None


def hashed_split(name: str) -> Split:
    """Depends on the name alone, so it stays put when other clips are added."""
    place = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) / 2**64
    return "val" if place < HELD_OUT_SHARE else "test" if place < 2 * HELD_OUT_SHARE else "train"

"""Which split a clip belongs to."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from alsonet.datasets.clip import Split
from alsonet.datasets.names import clip_name, path_parts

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
# A file name is common if many clips have it, or if a few are over a tenth of the dataset.
MANY_NAMESAKES, FEW_NAMESAKES = 20, 4


def split_in_name(path: Path) -> Split | None:
    """The split that a file's name gives, if it gives just one."""
    words = re.findall("[a-z]+", path.name.lower())
    found = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return found.pop() if len(found) == 1 else None


def hashed_split(name: str) -> Split:
    """Depends on the name alone, so it stays put when other clips are added."""
    place = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) / 2**64
    return "val" if place < HELD_OUT_SHARE else "test" if place < 2 * HELD_OUT_SHARE else "train"


def splits_by_name(ids: Mapping[str, str]) -> dict[str, Split]:
    """Each clip's, from its id. Its file name decides, so it stays put when it gets a namesake.

    A common name, such as `video.mp4`, would put all its clips into one split. There the folders
    decide too.
    """
    counts = Counter(map(clip_name, ids.values()))
    most = min(MANY_NAMESAKES - 1, max(FEW_NAMESAKES - 1, HELD_OUT_SHARE * len(ids)))

    def deciding(key: str) -> str:
        if counts[clip_name(key)] <= most:
            return clip_name(key)
        return f"/{'/'.join(path_parts(key))}".rpartition("/videos/")[2].lstrip("/")

    return {name: hashed_split(deciding(key)) for name, key in ids.items()}

"""The records that every reader of annotations produces, and which split a clip belongs to."""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from alsonet.common.errors import InputError
from alsonet.data.clip_names import clip_name, clip_path

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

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


class Event(NamedTuple):
    """A sentence about part of a long video. Times are in seconds, as the file has them."""

    start: float
    end: float
    sentence: str
    number: int = 0  # its place in the file


@dataclass(frozen=True)
class Clip:
    name: str
    split: Split
    captions: tuple[str, ...]  # repeats are kept, because CIDEr counts them
    aliases: tuple[str, ...] = ()  # other names that its video or features may go by
    category: int | None = None
    paragraphs: tuple[tuple[Event, ...], ...] = ()  # of a long video, one for each annotator
    duration: float | None = None  # of a long video, in seconds
    ids: tuple[str, ...] = field(default=(), compare=False)  # as a user's sheet wrote them
    span: tuple[float, float] | None = None  # its part of a video, in seconds on a player's clock
    video: str | None = None  # that video's name, if it has several clips
    drafted_by: tuple[str, ...] = ()  # a name for each of its captions that a model wrote
    corrected: tuple[str, ...] = ()  # its captions that a person wrote in a model's sheet
    source: str = ""  # the collection of sentences that it comes from; empty for a dataset's own

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    def name_in(self, available: Container[str]) -> str | None:
        """The first of its names that is available."""
        return next((name for name in self.names if name in available), None)

    @property
    def references(self) -> tuple[str, ...]:
        """What a description of the whole video is scored against."""
        joined = (" ".join(event.sentence for event in events) for events in self.paragraphs)
        return tuple(joined) or self.captions


@dataclass(frozen=True)
class Annotations:
    format: str
    clips: list[Clip]
    notes: list[str] = field(default_factory=list)  # what the reader decided for the user
    name_map: Mapping[str, str] = field(default_factory=dict)  # numbered id -> name
    movable: frozenset[str] = frozenset()  # the clips whose split the reader chose, not the files


def labelling_notes(clips: Iterable[Clip]) -> list[str]:
    """If a model wrote some of these clips' captions."""
    clips = list(clips)
    names = [name for clip in clips for name in clip.drafted_by]
    total = sum(len(clip.captions) for clip in clips)
    by = ", ".join(sorted(set(names)))
    return [f"{len(names)} of {total} captions are model-labelled, by {by}"] if names else []


def merge_clips(files: Iterable[tuple[Path, Iterable[Clip]]]) -> list[Clip]:
    """The clips of several files. A copy, such as a zip beside its contents, counts once."""
    merged: dict[str, tuple[Path, Clip]] = {}
    for path, clips in files:
        for clip in clips:
            earlier_path, earlier = merged.setdefault(clip.name, (path, clip))
            if earlier.split != clip.split:
                raise InputError(
                    f"{path}: clip {clip.name} is already in the {earlier.split} split"
                )
            if sorted(earlier.captions) != sorted(clip.captions):
                raise InputError(
                    f"{path}: clip {clip.name} has other captions in {earlier_path.name}; keep one"
                )
    return [clip for _, clip in merged.values()]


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
        return f"/{clip_path(key)}".rpartition("/videos/")[2].lstrip("/")

    return {name: hashed_split(deciding(key)) for name, key in ids.items()}

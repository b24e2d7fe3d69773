"""The training captions that `alsonet-plus` is made from, with their vectors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from alsonet.common.files import atomic
from alsonet.common.records import Record, StoredRecord

CAPTIONS, VECTORS = "captions.json", "vectors.npy"


class ClipText(Record):
    name: str
    has_input: bool
    captions: list[str]  # tokenised
    classes: list[str | None]  # a caption's tags; None if it is not fit to be written


class _Stored(StoredRecord):
    clips: list[ClipText]


@dataclass(frozen=True)
class Texts:
    clips: list[ClipText]  # those with an input come first
    vectors: np.ndarray  # [clips, width]; the width is 0 if the backbone has no text tower

    @property
    def extra_clips(self) -> int:
        return sum(not clip.has_input for clip in self.clips)

    def without_extra(self) -> Self:
        count = len(self.clips) - self.extra_clips
        return type(self)(self.clips[:count], self.vectors[:count])

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            _Stored(clips=self.clips).save(scratch / CAPTIONS)
            np.save(scratch / VECTORS, self.vectors.astype(np.float16))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(_Stored.load(folder / CAPTIONS).clips, np.load(folder / VECTORS))

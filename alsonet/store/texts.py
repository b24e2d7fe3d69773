"""The training captions that `alsonet-plus` is made from, with their vectors."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import write_buffered
from alsonet.common.records import Record, check_version
from alsonet.store import older
from alsonet.store.learned import Learned
from alsonet.store.model_files import LEARNED, TEXTS

VERSION = 2  # version 1 names its clips in a model's folder too, and lacks `prints` and `trusted`

# The parts of `alsonet-plus`. Leaving one out leaves out those before it too, which depend on it.
Ingredient = Literal["extra_text", "text_tower", "phrasebook"]


class ClipText(Record):
    name: str = ""  # in the feature store; a model's folder leaves it out
    has_input: bool
    captions: list[str]  # tokenised
    classes: list[str | None]  # a caption's tags; None if it is not fit to be written
    prints: list[str] = Field(default_factory=list)  # as `store.learned` makes them
    trusted: list[int] = Field(default_factory=list)  # the captions that no test of grammar bars


@dataclass(frozen=True)
class Texts:
    clips: list[ClipText]  # those with an input come first
    vectors: np.ndarray  # [clips, width]; the width is 0 if the backbone has no text tower

    @property
    def extra_clips(self) -> int:
        return sum(not clip.has_input for clip in self.clips)

    @property
    def prints(self) -> list[str]:
        return [each for clip in self.clips for each in clip.prints]

    def without_names(self) -> Self:
        clips = [clip.model_copy(update={"name": ""}) for clip in self.clips]
        return type(self)(clips, self.vectors)

    def without_extra(self) -> Self:
        count = len(self.clips) - self.extra_clips
        return type(self)(self.clips[:count], self.vectors[:count])

    def save(self, path: Path) -> None:
        text = json.dumps({"clips": [clip.model_dump() for clip in self.clips]})
        clips = np.frombuffer(text.encode(), np.uint8)
        vectors = self.vectors.astype(np.float16)
        write_buffered(
            path,
            lambda file: np.savez_compressed(
                file, format_version=VERSION, clips=clips, vectors=vectors
            ),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:  # never unpickles
                check_version(path, version := int(stored["format_version"]), VERSION)
                clips = json.loads(stored["clips"].tobytes())["clips"]
                clips = map(older.with_prints, clips) if version == 1 else clips
                return cls(list(map(ClipText.model_validate, clips)), stored["vectors"])
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
            raise InputError(f"{path}: damaged ({first_line(error)})") from None


def learned_by(model: Path) -> Learned | None:
    """None if the folder does not say. In a model of format 2, only the texts do."""
    if (model / LEARNED).exists():
        return Learned.load(model / LEARNED)
    return Learned.of(Texts.load(model / TEXTS).prints) if (model / TEXTS).exists() else None

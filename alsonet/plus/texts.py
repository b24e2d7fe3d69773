"""The training captions that `alsonet-plus` is made from, with their vectors."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from alsonet.common.errors import InputError, first_line, reading
from alsonet.common.files import write_buffered
from alsonet.common.records import Record, check_version
from alsonet.store import migrations
from alsonet.store.learned import Learned
from alsonet.store.model_folder import LEARNED, TEXTS

# Version 2 has no borrowed clips. Version 1 also lacks `prints` and `trusted`, and keeps names.
VERSION = 3

# The parts of `alsonet-plus`. Leaving one out leaves out those before it too, which depend on it.
Ingredient = Literal["extra_text", "text_tower", "phrasebook"]


class ClipText(Record):
    name: str = ""  # in the feature store; a model's folder leaves it out
    has_input: bool
    captions: list[str]  # tokenised
    classes: list[str | None]  # a caption's tags; None if it is not fit to be written
    prints: list[str] = Field(default_factory=list)  # as `store.learned` makes them
    trusted: list[int] = Field(default_factory=list)  # the captions that no test of grammar bars
    is_drafted: bool = False  # a model wrote its captions
    source: str = ""  # the collection that it is borrowed from; empty for a dataset's own

    def tagged_words(self) -> Iterator[tuple[str, str]]:
        """Each word of its whole captions, with the first two letters of its tag."""
        for caption, classes in zip(self.captions, self.classes, strict=True):
            yield from zip(caption.split(), (c[:2] for c in (classes or "").split()), strict=False)


@dataclass(frozen=True)
class Texts:
    clips: list[ClipText]  # those with an input come first, and the borrowed ones last
    vectors: np.ndarray  # [clips, width]; the width is 0 if the backbone has no text tower
    frame_centre: np.ndarray | None = None  # where frames of any kind lie
    nouns: dict[str, np.ndarray] = field(default_factory=dict)  # the commonest, each with a vector
    artefacts: np.ndarray | None = None  # how coarse JPEG moves a frame, if that is known

    @property
    def own_clips(self) -> int:
        return sum(not clip.source for clip in self.clips)

    @property
    def sources(self) -> dict[str, int]:
        """How many clips each collection lends."""
        return dict(Counter(clip.source for clip in self.clips if clip.source))

    @property
    def extra_clips(self) -> int:
        return sum(not clip.has_input for clip in self.clips)

    @property
    def prints(self) -> list[str]:
        return [each for clip in self.clips for each in clip.prints]

    def without_names(self) -> Self:
        clips = [clip.model_copy(update={"name": ""}) for clip in self.clips]
        return replace(self, clips=clips)

    def without_extra(self) -> Self:
        count = len(self.clips) - self.extra_clips
        return replace(self, clips=self.clips[:count], vectors=self.vectors[:count])

    def save(self, path: Path) -> None:
        text = json.dumps(
            {"clips": [clip.model_dump() for clip in self.clips], "nouns": list(self.nouns)}
        )
        clips = np.frombuffer(text.encode(), np.uint8)
        arrays: dict[str, Any] = {"clips": clips, "vectors": self.vectors.astype(np.float16)}
        if self.frame_centre is not None:
            arrays["frame_centre"] = self.frame_centre
        if self.artefacts is not None:
            arrays["artefacts"] = self.artefacts
        if self.nouns:
            arrays["nouns"] = np.array(list(self.nouns.values()), np.float16)
        write_buffered(path, partial(np.savez_compressed, format_version=VERSION, **arrays))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:  # never unpickles
                check_version(path, version := int(stored["format_version"]), VERSION)
                clips = (words := json.loads(stored["clips"].tobytes()))["clips"]
                nouns = dict(zip(words.get("nouns", ()), stored.get("nouns", ()), strict=True))
                clips = map(migrations.with_prints, clips) if version == 1 else clips
                arrays = stored["vectors"], stored.get("frame_centre")
                return cls(
                    list(map(ClipText.model_validate, clips)),
                    *arrays,
                    nouns,
                    stored.get("artefacts"),
                )
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
            raise InputError(f"{path}: damaged ({first_line(error)})") from None


def text_vectors(model: Path) -> np.ndarray:
    """Those of a model's `Texts`, without the time that its captions take to load."""
    with reading(model / TEXTS), np.load(model / TEXTS) as stored:
        return np.asarray(stored["vectors"])


def learned_by(model: Path) -> Learned | None:
    """None if the folder does not say. In a model of format 2, only the texts do."""
    if (model / LEARNED).exists():
        return Learned.load(model / LEARNED)
    return Learned.of(Texts.load(model / TEXTS).prints) if (model / TEXTS).exists() else None


class PlusSettings(Record):
    extra_text: bool = True  # also use the captions of training clips that have no input

"""What `alsonet-distilled` learns from: invented inputs, and what `alsonet-plus` would say."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field

from alsonet.common.files import atomic
from alsonet.common.records import StoredRecord
from alsonet.store.corpus import PAD

CONTENTS, ARRAYS = "lessons.json", "lessons.npz"
NO_VERB = -1


class Contents(StoredRecord):
    words: list[str]
    verbs: list[str]
    verb_forms: dict[str, list[str]]
    streams: dict[str, int]  # the widths, in the order of the vectors' parts
    real_clips: int  # the first inputs are these clips as they are
    extra_clips: int  # of the teacher's, which gave only their captions
    uncaptioned: list[str]  # the prints of the videos that have no caption
    learned: list[str]  # the prints of every clip that `alsonet-plus` learned
    sources: dict[str, int] = Field(default_factory=dict)  # its borrowed clips, by collection

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        return cls.load(folder / CONTENTS)


@dataclass(frozen=True)
class Inputs:
    """Each input is a weighted sum of a few sources, and so takes a few bytes."""

    sources: np.ndarray  # [sources, K, the streams' widths together], each less `centre`
    centre: np.ndarray  # [the streams' widths together]
    parts: np.ndarray  # [inputs, parts]: their sources
    amounts: np.ndarray  # [inputs, parts]

    def take(self, numbers: np.ndarray, streams: dict[str, int]) -> dict[str, np.ndarray]:
        """Each stream's [numbers, K, width]."""
        sources = torch.from_numpy(self.sources[self.parts[numbers]]).float()  # NumPy is slower
        amounts = torch.from_numpy(self.amounts[numbers])[:, None]
        mixed = np.empty((len(amounts), *self.sources.shape[1:]), np.float32)
        torch.bmm(amounts, sources.flatten(2), out=torch.from_numpy(mixed).flatten(1)[:, None])
        ends = np.cumsum(list(streams.values()))[:-1]
        return dict(zip(streams, np.split(mixed + self.centre, ends, -1), strict=True))


@dataclass(frozen=True)
class Answers:
    """For each input, `alsonet-plus`'s few best sentences."""

    choices: np.ndarray  # [inputs, choices]: their numbers, the best first
    agreements: np.ndarray  # the same shape; minus infinity where there are too few sentences
    earned: np.ndarray  # the same shape: CIDEr against the references of the input's main source
    chosen_verbs: np.ndarray  # [inputs]: the verb that its sentences had to have, or NO_VERB


@dataclass(frozen=True)
class Language:
    sentences: np.ndarray  # [sentences, positions]
    is_visual: np.ndarray  # the same shape
    has_verb: np.ndarray  # [sentences, verbs]
    word_triples: np.ndarray  # [triples, 3]: the sentences', if several clips' captions share them
    word_classes: np.ndarray  # [vocabulary]
    subjects: np.ndarray  # [subjects, the first stream's width]: what each clip is about

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray((self.sentences != PAD).sum(-1))


@dataclass(frozen=True)
class Lessons:
    contents: Contents
    inputs: Inputs
    answers: Answers
    language: Language

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            self.contents.save(scratch / CONTENTS)
            arrays = vars(self.inputs) | vars(self.answers) | vars(self.language)
            np.savez(scratch / ARRAYS, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        contents = Contents.of_folder(folder)
        with np.load(folder / ARRAYS) as stored:

            def arrays(kind: type[Inputs | Answers | Language]) -> list[np.ndarray]:
                return [stored[field.name] for field in fields(kind)]

            parts = Inputs(*arrays(Inputs)), Answers(*arrays(Answers)), Language(*arrays(Language))
        return cls(contents, *parts)

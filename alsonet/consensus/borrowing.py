"""Weigh the clips that are borrowed from collections of sentences, beside a dataset's own."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from alsonet.consensus.text_match import TextMatch
from alsonet.store.texts import Texts
from alsonet.text.sentences import PEOPLE

SHARPNESS = 38.0
SMALL = 1000  # clips. Collections have the same weight in all, but a smaller one has less.
# The share of like clips' captions that must name someone, for ours to; and if words are checked.
FEWEST_PEOPLE, FEWEST_IF_CHECKED = 0.6, 0.5
GENERAL_TRUST = 0.25  # of a teacher that has learned the borrowed sentences alone, and briefly
PREFIX = "borrowed."  # of its tensors' names


@dataclass(frozen=True)
class Borrowed:
    """Its clips come after the dataset's own."""

    match: TextMatch
    priors: Tensor  # [borrowed clips]: what each adds to its score in the softmax
    people: Tensor  # [all clips]: the share of each one's captions that name someone
    share: Tensor  # []: of the weight

    @classmethod
    def fit(cls, texts: Texts) -> Self:
        """Centring each collection on its own mean takes out its style, and leaves its subjects."""
        assert texts.frame_centre is not None
        sources = [clip.source for clip in texts.clips[texts.own_clips :]]
        _, numbers, counts = np.unique(sources, return_inverse=True, return_counts=True)
        vectors = texts.vectors[texts.own_clips :].astype(np.float32)
        means = np.stack([vectors[numbers == n].mean(0) for n in range(len(counts))])
        centred = torch.from_numpy(vectors - means[numbers])
        match = TextMatch.fit(torch.from_numpy(texts.frame_centre).float(), centred, SHARPNESS, 0)
        people = [
            np.mean([not PEOPLE.isdisjoint(caption.split()) for caption in clip.captions])
            for clip in texts.clips
        ]
        parts = -np.log(np.maximum(counts, SMALL))[numbers], people, 0.5 if texts.own_clips else 1
        priors, named, share = (torch.tensor(each, dtype=torch.float32) for each in parts)
        return cls(match, priors, named, share)

    @property
    def trust_in_teacher(self) -> float:
        """One that has learned a dataset's own sentences would always prefer those."""
        return 1 - float(self.share) or GENERAL_TRUST

    def weigh(self, frames: Tensor, own: Tensor, is_checked: bool) -> tuple[Tensor, Tensor]:
        """All clips' weights, from those of the `own`; and whether each clip shows nobody.

        A sentence about "a man" agrees a little with most clips, and so would win wherever no
        other agrees well.
        """
        alike, parts = self.match.alike_and_parts(frames, self.priors)
        weights, likely = (
            torch.cat([(1 - self.share) * own, self.share * each], 1)
            for each in (alike + parts, alike)
        )
        return weights, likely @ self.people < (FEWEST_IF_CHECKED if is_checked else FEWEST_PEOPLE)

    def tensors(self) -> dict[str, Tensor]:
        own = vars(self) | self.match.tensors()
        return {PREFIX + name: each for name, each in own.items() if name != "match"}

    @classmethod
    def of_tensors(cls, stored: Mapping[str, Tensor]) -> Self | None:
        own = {k.removeprefix(PREFIX): v for k, v in stored.items() if k.startswith(PREFIX)}
        if (match := TextMatch.of_tensors(own)) is None:
            return None
        return cls(match, *(own[field.name].float() for field in fields(cls)[1:]))

"""Weigh the training clips for a new one: by their captions' meaning, as borrowed, or as known."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from alsonet.data.tokens import PEOPLE
from alsonet.plus.texts import Texts

SHARPNESS = 30.0  # times the cosine, in the softmax
RIDGE, RIDGE_WEIGHT = 2.0, 1.5
VIDEO_WEIGHT = 0.6  # of the regression on the clips' own features, beside this match
# With no video the frames' centre is not the dataset's own, which shrinks every cosine. A flat
# softmax then gives any clip the commonest caption.
SHARPNESS_WITHOUT_VIDEO = 50.0

BORROWED_SHARPNESS = 38.0
SMALL = 1000  # clips. Collections have the same weight in all, but a smaller one has less.
# The share of like clips' captions that must name someone, for ours to; and if words are checked.
FEWEST_PEOPLE, FEWEST_IF_CHECKED = 0.6, 0.5
GENERAL_TRUST = 0.25  # of a teacher that has learned the borrowed sentences alone, and briefly
BORROWED_PREFIX = "borrowed."  # of its tensors' names

# A clip's weight beside 1 for all else, if it is the clip in hand; and how fast that falls.
WEIGHT, FADING = 2.0, 12.0
KNOWN_PREFIX = "familiar."  # of its tensors' names


@dataclass(frozen=True)
class TextMatch:
    """Frames and text lie apart in SigLIP's space, so each side is centred on its own mean."""

    frame_centre: Tensor  # [width]
    text_vectors: Tensor  # [training clips, width]: centred, and of length 1
    unmixing: Tensor  # [width, width]: for the ridge regression of frames on those
    sharpness: Tensor  # []
    video_weight: Tensor  # []

    @classmethod
    def fit(cls, frame_centre: Tensor, vectors: Tensor, sharpness: float, video: float) -> Self:
        texts = F.normalize(vectors - vectors.mean(0)).half().float()  # as stored
        unmixing = torch.linalg.inv(texts.T @ texts + RIDGE * torch.eye(texts.shape[1]))
        settings = (torch.tensor(float(each)) for each in (sharpness, video))
        return cls(frame_centre, texts, unmixing.contiguous(), *settings)

    def clip_weights(self, frames: Tensor, priors: Tensor | float = 0) -> Tensor:
        """From [clips, frames, width] to [clips, training clips], each row adding up to 1."""
        alike, parts = self.alike_and_parts(frames, priors)
        return alike + parts

    def alike_and_parts(self, frames: Tensor, priors: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """The softmax finds clips that are alike as a whole. The regression adds those that supply
        a part, and subtracts what they bring with it; its weights add up to about 0."""
        each = F.normalize(frames - self.frame_centre, dim=-1)
        whole = F.normalize(frames.mean(1, keepdim=True) - self.frame_centre, dim=-1)
        queries = torch.cat([each, whole @ self.unmixing], dim=1)
        cosines = (self.text_vectors @ queries.flatten(0, 1).T).T.reshape(*queries.shape[:2], -1)
        alike = (self.sharpness * cosines[:, :-1] + priors).softmax(-1).mean(1)
        return alike, RIDGE_WEIGHT * cosines[:, -1]

    def tensors(self) -> dict[str, Tensor]:
        return vars(self) | {"text_vectors": self.text_vectors.half()}

    @classmethod
    def of_tensors(cls, stored: Mapping[str, Tensor]) -> Self | None:
        if "text_vectors" not in stored:
            return None
        return cls(*(stored[field.name].float() for field in fields(cls)))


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
        match = TextMatch.fit(
            torch.from_numpy(texts.frame_centre).float(), centred, BORROWED_SHARPNESS, 0
        )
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
        return {BORROWED_PREFIX + name: each for name, each in own.items() if name != "match"}

    @classmethod
    def of_tensors(cls, stored: Mapping[str, Tensor]) -> Self | None:
        own = {
            k.removeprefix(BORROWED_PREFIX): v
            for k, v in stored.items()
            if k.startswith(BORROWED_PREFIX)
        }
        if (match := TextMatch.of_tensors(own)) is None:
            return None
        return cls(match, *(own[field.name].float() for field in fields(cls)[1:]))


@dataclass(frozen=True)
class KnownClips:
    clips: Tensor  # their numbers among the training clips
    directions: Tensor  # [those, the streams' widths together]
    lengths: Tensor  # [those]: of their captions

    @classmethod
    def fit(cls, texts: Texts, directions: Tensor) -> Self | None:
        """`directions` are of the clips that have an input. Drafts and crowds are left out."""
        own = {
            n: c
            for n, c in enumerate(texts.clips)
            if c.has_input and c.trusted and not c.is_drafted
        }
        if not own:
            return None
        lengths = [np.mean([len(c.split()) for c in clip.captions]) for clip in own.values()]
        numbers = torch.tensor(list(own))
        return cls(
            numbers, directions[numbers].half().float(), torch.tensor(lengths).round().long()
        )

    def add_to(
        self, weights: np.ndarray, directions: Tensor, hidden: Tensor | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new weights; and the length of a caption of the clip that it is, or else 0."""
        added = WEIGHT * torch.exp(FADING * (directions @ self.directions.T - 1))
        if hidden is not None:
            added *= self.clips != hidden[:, None]
        total, (most, nearest) = weights.copy(), added.max(-1)
        total[:, self.clips.numpy()] += added.numpy()
        return total / (1 + added.sum(-1, keepdim=True).numpy()), (
            self.lengths[nearest] * (most > 1)
        ).numpy()

    def tensors(self) -> dict[str, Tensor]:
        own = vars(self) | {"directions": self.directions.half()}
        return {KNOWN_PREFIX + name: each for name, each in own.items()}

    @classmethod
    def of_tensors(cls, stored: Mapping[str, Tensor]) -> Self | None:
        if not all(KNOWN_PREFIX + field.name in stored for field in fields(cls)):
            return None
        clips, directions, lengths = (stored[KNOWN_PREFIX + field.name] for field in fields(cls))
        return cls(clips, directions.float(), lengths)

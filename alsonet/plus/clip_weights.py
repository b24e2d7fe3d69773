"""Weigh the training clips for a new one: by their captions' meaning, as borrowed, or as known."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from alsonet.common.vectors import unit_vectors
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
BORROWED_PREFIX = "borrowed."  # of its arrays' names

# A clip's weight beside 1 for all else, if it is the clip in hand; and how fast that falls.
WEIGHT, FADING = 2.0, 12.0
KNOWN_PREFIX = "familiar."  # of its arrays' names


@dataclass(frozen=True)
class TextMatch:
    """Frames and text lie apart in SigLIP's space, so each side is centred on its own mean."""

    frame_centre: np.ndarray  # [width]
    text_vectors: np.ndarray  # [training clips, width]: centred, and of length 1
    unmixing: np.ndarray  # [width, width]: for the ridge regression of frames on those
    sharpness: np.ndarray  # []
    video_weight: np.ndarray  # []

    @classmethod
    def fit(
        cls, frame_centre: np.ndarray, vectors: np.ndarray, sharpness: float, video: float
    ) -> Self:
        texts = (
            unit_vectors(vectors - vectors.mean(0)).astype(np.float16).astype(np.float32)
        )  # as stored
        unmixing = np.linalg.inv(texts.T.astype(float) @ texts + RIDGE * np.eye(texts.shape[1]))
        rest = (np.asarray(each, np.float32) for each in (unmixing, sharpness, video))
        return cls(frame_centre.astype(np.float32), texts, *rest)

    def clip_weights(self, frames: np.ndarray, priors: np.ndarray | float = 0) -> np.ndarray:
        """From [clips, frames, width] to [clips, training clips], each row adding up to 1."""
        alike, parts = self.alike_and_parts(frames, priors)
        return np.asarray(alike + parts)

    def alike_and_parts(
        self, frames: np.ndarray, priors: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The softmax finds clips that are alike as a whole. The regression adds those that supply
        a part, and subtracts what they bring with it; its weights add up to about 0."""
        each = unit_vectors(frames - self.frame_centre)
        whole = unit_vectors(frames.mean(1, keepdims=True) - self.frame_centre)
        queries = np.concatenate([each, whole @ self.unmixing], axis=1)
        flat = queries.reshape(-1, queries.shape[2])
        cosines = (self.text_vectors @ flat.T).T.reshape(*queries.shape[:2], -1).copy()
        scores = self.sharpness * cosines[:, :-1] + priors
        likes = np.exp(scores - scores.max(-1, keepdims=True))
        alike = (likes / likes.sum(-1, keepdims=True)).mean(1)
        return alike, RIDGE_WEIGHT * cosines[:, -1]

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self) | {"text_vectors": self.text_vectors.astype(np.float16)}

    @classmethod
    def of_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self | None:
        if "text_vectors" not in stored:
            return None
        return cls(*(stored[field.name].astype(np.float32) for field in fields(cls)))


@dataclass(frozen=True)
class Borrowed:
    """Its clips come after the dataset's own."""

    match: TextMatch
    priors: np.ndarray  # [borrowed clips]: what each adds to its score in the softmax
    people: np.ndarray  # [all clips]: the share of each one's captions that name someone
    share: np.ndarray  # []: of the weight

    @classmethod
    def fit(cls, texts: Texts) -> Self:
        """Centring each collection on its own mean takes out its style, and leaves its subjects."""
        assert texts.frame_centre is not None
        sources = [clip.source for clip in texts.clips[texts.own_clips :]]
        _, numbers, counts = np.unique(sources, return_inverse=True, return_counts=True)
        vectors = texts.vectors[texts.own_clips :].astype(np.float32)
        means = np.stack([vectors[numbers == n].mean(0) for n in range(len(counts))])
        centred = vectors - means[numbers]
        match = TextMatch.fit(texts.frame_centre, centred, BORROWED_SHARPNESS, 0)
        people = [
            np.mean([not PEOPLE.isdisjoint(caption.split()) for caption in clip.captions])
            for clip in texts.clips
        ]
        parts = -np.log(np.maximum(counts, SMALL))[numbers], people, 0.5 if texts.own_clips else 1
        priors, named, share = (np.asarray(each, np.float32) for each in parts)
        return cls(match, priors, named, share)

    @property
    def trust_in_teacher(self) -> float:
        """One that has learned a dataset's own sentences would always prefer those."""
        return 1 - float(self.share) or GENERAL_TRUST

    def weigh(
        self, frames: np.ndarray, own: np.ndarray, is_checked: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """All clips' weights, from those of the `own`; and whether each clip shows nobody.

        A sentence about "a man" agrees a little with most clips, and so would win wherever no
        other agrees well.
        """
        alike, parts = self.match.alike_and_parts(frames, self.priors)
        weights, likely = (
            np.concatenate([(1 - self.share) * own, self.share * each], 1)
            for each in (alike + parts, alike)
        )
        return weights, likely @ self.people < (FEWEST_IF_CHECKED if is_checked else FEWEST_PEOPLE)

    def arrays(self) -> dict[str, np.ndarray]:
        own = vars(self) | self.match.arrays()
        return {BORROWED_PREFIX + name: each for name, each in own.items() if name != "match"}

    @classmethod
    def of_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self | None:
        own = {
            k.removeprefix(BORROWED_PREFIX): v
            for k, v in stored.items()
            if k.startswith(BORROWED_PREFIX)
        }
        if (match := TextMatch.of_arrays(own)) is None:
            return None
        return cls(match, *(own[field.name].astype(np.float32) for field in fields(cls)[1:]))


@dataclass(frozen=True)
class KnownClips:
    clips: np.ndarray  # their numbers among the training clips
    directions: np.ndarray  # [those, the streams' widths together]
    lengths: np.ndarray  # [those]: of their captions

    @classmethod
    def fit(cls, texts: Texts, directions: np.ndarray) -> Self | None:
        """`directions` are of the clips that have an input. Drafts and crowds are left out."""
        own = {
            n: c
            for n, c in enumerate(texts.clips)
            if c.has_input and c.trusted and not c.is_drafted
        }
        if not own:
            return None
        lengths = [np.mean([len(c.split()) for c in clip.captions]) for clip in own.values()]
        numbers = np.array(list(own), np.int64)
        return cls(
            numbers,
            directions[numbers].astype(np.float16).astype(np.float32),
            np.round(lengths).astype(np.int64),
        )

    def add_to(
        self, weights: np.ndarray, directions: np.ndarray, hidden: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new weights; and the length of a caption of the clip that it is, or else 0."""
        added = WEIGHT * np.exp(FADING * (directions @ self.directions.T - 1))
        if hidden is not None:
            added *= self.clips != hidden[:, None]
        total, most, nearest = weights.copy(), added.max(-1), added.argmax(-1)
        total[:, self.clips] += added
        return total / (1 + added.sum(-1, keepdims=True)), (self.lengths[nearest] * (most > 1))

    def arrays(self) -> dict[str, np.ndarray]:
        own = vars(self) | {"directions": self.directions.astype(np.float16)}
        return {KNOWN_PREFIX + name: each for name, each in own.items()}

    @classmethod
    def of_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self | None:
        if not all(KNOWN_PREFIX + field.name in stored for field in fields(cls)):
            return None
        clips, directions, lengths = (stored[KNOWN_PREFIX + field.name] for field in fields(cls))
        return cls(clips, directions.astype(np.float32), lengths)

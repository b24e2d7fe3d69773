"""The training clips, as a ridge regression from a clip's features to its captions' n-grams."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.vectors import unit_vectors
from alsonet.model.settings import Architecture
from alsonet.plus.ngrams import NGramTable, padded
from alsonet.store.arrays import load_arrays, save_arrays
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

RIDGE = 0.5  # beside feature vectors of length 1
MAX_RANK = 512
CLIPS_AT_ONCE = 256


@dataclass(frozen=True)
class Neighbours:
    table: NGramTable
    centre: np.ndarray  # [the streams' widths together]
    axes: np.ndarray  # [rank, the same]: the training clips' principal axes
    loadings: np.ndarray  # [training clips, rank]

    @classmethod
    def fit(cls, corpus: Corpus, features: Features, frames: int) -> Self:
        captions = [clip.captions for clip in corpus.train.values()]
        owners = np.repeat(np.arange(len(captions)), list(map(len, captions)))
        tokens = padded([caption for own in captions for caption in own], corpus.max_length)
        return cls.of(list(corpus.train), tokens, owners, features, frames)

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        tokens: np.ndarray,
        owners: np.ndarray,
        features: Features,
        frames: int,
        rank: int = MAX_RANK,
    ) -> Self:
        """`owners` number each caption's clip. Clips beyond `names` have no features."""
        pooled = pooled_streams(names, features, frames)
        centre = np.concatenate(pooled, axis=1).mean(0)
        left, values, axes = np.linalg.svd(directions_of(pooled, centre), full_matrices=False)
        loadings = (left * values / (values**2 + RIDGE))[:, :rank]
        loadings = np.pad(loadings, ((0, int(owners[-1]) + 1 - len(names)), (0, 0)))
        axes = axes[:rank].copy()
        return cls(NGramTable.of(tokens, owners), centre, axes, loadings)

    def clip_weights(
        self,
        streams: Sequence[np.ndarray],
        count: int | None = None,
        hidden: np.ndarray | None = None,
    ) -> np.ndarray:
        """[clips, training clips], each row adding up to 1. An unlike clip's may be negative.

        `streams` are [clips, K, width], in order of name. Only the first `count` training clips are
        weighed. `hidden` says which of them each clip is, to be weighed as if it were unknown.
        """
        directions = directions_of([stream.mean(1) for stream in streams], self.centre)
        weights = directions @ self.axes.T @ self.loadings[:count].T
        if hidden is None:
            return np.asarray(weights + (1 - weights.sum(-1, keepdims=True)) / weights.shape[-1])
        is_other = np.arange(weights.shape[-1]) != hidden[:, None]
        weights = weights * is_other / (1 - weights[~is_other][:, None])
        rest = (1 - weights.sum(-1, keepdims=True)) / (weights.shape[-1] - 1)
        return np.asarray(weights + rest * is_other)

    def save(self, path: Path) -> None:
        table = {f.name: getattr(self.table, f.name) for f in fields(self.table)}
        own = {"centre": self.centre, "axes": self.axes, "loadings": self.loadings}
        save_arrays(table | own, path)

    @classmethod
    def load(cls, path: Path, architecture: Architecture) -> Self:
        stored = load_arrays(path)
        if not _fits(stored, architecture):
            raise InputError(f"{path}: does not fit the model's architecture")
        table = NGramTable(*(stored[field.name] for field in fields(NGramTable)))
        return cls(table, stored["centre"], stored["axes"], stored["loadings"])


def pooled_streams(names: Sequence[str], features: Features, frames: int) -> list[np.ndarray]:
    """Each stream's [clips, width], in order of name."""
    streams = sorted(features.widths)
    batches = (
        features.take(names[start : start + CLIPS_AT_ONCE], frames)
        for start in range(0, len(names), CLIPS_AT_ONCE)
    )
    means = [[b[name].astype(np.float32).mean(1) for name in streams] for b in batches]
    return [np.concatenate(parts) for parts in zip(*means, strict=True)]


def directions_of(pooled: Sequence[np.ndarray], centre: np.ndarray) -> np.ndarray:
    """Each clip as a vector of length 1, in which every stream counts alike."""
    centres = np.split(centre, np.cumsum([stream.shape[1] for stream in pooled])[:-1])
    parts = [unit_vectors(stream - own) for stream, own in zip(pooled, centres, strict=True)]
    return unit_vectors(np.concatenate(parts, axis=1))


def _fits(stored: Mapping[str, np.ndarray], architecture: Architecture) -> bool:
    width = sum(architecture.streams.values())
    try:
        (clips, rank), entries = stored["loadings"].shape, int(stored["clip_counts"].sum())
        shapes = {
            "centre": (width,),
            "axes": (rank, width),
            "keys": stored["clip_counts"].shape,
            "clips": (entries,),
            "weights": (entries,),
            "length_factors": (architecture.max_length + 1,),
        }
        in_shape = all(stored[name].shape == shape for name, shape in shapes.items())
        return in_shape and entries > 0 and int(stored["clips"].max()) < clips
    except (KeyError, ValueError):
        return False

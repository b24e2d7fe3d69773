"""CIDEr against every training clip at once, as a table from n-grams to the clips that use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from alsonet.store.corpus import PAD

ORDERS = 4
SCALE = 1000 / ORDERS  # to CIDEr on the paper's scale
LENGTH_SIGMA = 6
UNSEEN = 12  # the cost of an n-gram that no caption has; else good words get joined in any way
EMPTY = 60  # the cost of naming no thing and no action, which would else be safest
COMMON = 8  # clips that use an n-gram
CLIPS_AT_ONCE = 512
HASH_BASE = np.int64(0x1E3779B97F4A7C15)  # odd; products wrap around


def padded(captions: Sequence[Sequence[int]], length: int) -> np.ndarray:
    tokens = np.full((len(captions), length), PAD, np.int64)
    for line, caption in zip(tokens, captions, strict=True):
        line[: len(caption)] = caption
    return tokens


def trimmed(tokens: np.ndarray) -> np.ndarray:
    """[captions, positions], without the padding that all of them have."""
    return tokens[:, : max(1, (tokens != PAD).any(0).sum())]


def sparse_sums(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray | None, vector: np.ndarray
) -> np.ndarray:
    """A sparse matrix, none of whose lines is empty, times a vector.

    Line i holds `columns` and `values` from `starts[i]`; None is ones.
    """
    terms = vector.astype(np.float32).take(columns)
    if values is not None:
        terms *= values
    return np.asarray(np.add.reduceat(terms, starts))


def sparse_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray | None, dense: np.ndarray
) -> np.ndarray:
    """The same times a matrix, for which torch is many times as quick. No captioning needs it."""
    import torch

    return torch.nn.functional.embedding_bag(
        torch.from_numpy(columns),
        torch.from_numpy(dense).float(),
        torch.from_numpy(starts.astype(columns.dtype)),
        mode="sum",
        per_sample_weights=None if values is None else torch.from_numpy(values).float(),
    ).numpy()


def length_factors(lengths: np.ndarray, longest: int) -> np.ndarray:
    """For each length up to `longest`, CIDEr's mean penalty against captions of `lengths`."""
    tried, shares = (
        np.arange(longest + 1),
        np.bincount(lengths, minlength=longest + 1) / len(lengths),
    )
    return np.asarray(np.exp(-((tried[:, None] - tried) ** 2) / (2 * LENGTH_SIGMA**2)) @ shares)


class NGrams(NamedTuple):
    """The distinct n-grams of each caption."""

    captions: np.ndarray
    orders: np.ndarray  # n - 1
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, tokens: np.ndarray) -> "NGrams":
        """From [captions, positions], padded at the end."""
        keys = np.zeros((len(tokens), ORDERS, tokens.shape[1]), np.int64)
        keys[:, 0] = tokens
        for n in range(1, min(ORDERS, tokens.shape[1])):
            longer = keys[:, n - 1, :-n] * HASH_BASE + tokens[:, n:]
            keys[:, n, :-n] = longer * (tokens[:, n:] != PAD)
        keys.sort(-1)
        present = keys != 0
        first = present.copy()
        first[..., 1:] &= keys[..., 1:] != keys[..., :-1]
        captions, orders, _ = np.nonzero(first)
        return cls(captions, orders, keys[first], np.bincount(first[present].cumsum() - 1))

    def unit_weights(self, rarities: np.ndarray) -> np.ndarray:
        """The weight of one occurrence, where each caption and order has a vector of length 1."""
        groups = self.captions * ORDERS + self.orders
        norms = np.sqrt(np.bincount(groups, (rarities * self.counts) ** 2))
        return np.asarray(rarities / np.maximum(norms[groups], 1e-9))


@dataclass(frozen=True)
class NGramTable:
    keys: np.ndarray  # [n-grams], sorted
    clip_counts: np.ndarray  # [n-grams]: the clips that use each, and so its number of entries
    clips: np.ndarray  # [entries]
    weights: np.ndarray  # [entries]: the n-gram's mean weight in that clip's captions
    length_factors: np.ndarray  # [max length + 1]: CIDEr's length penalty, over all captions

    @classmethod
    def of(cls, tokens: np.ndarray, owners: np.ndarray) -> Self:
        """From the training captions [captions, max length], and the number of each one's clip."""
        ngrams, sizes = NGrams.of(tokens), np.bincount(owners)
        keys, columns = np.unique(ngrams.keys, return_inverse=True)
        clips = owners[ngrams.captions]
        entries, entry_of = np.unique(columns * len(sizes) + clips, return_inverse=True)
        clip_counts = np.bincount(entries // len(sizes))
        weights = ngrams.counts * ngrams.unit_weights(np.log(len(sizes) / clip_counts)[columns])
        return cls(
            keys,
            clip_counts.astype(np.int32),
            (entries % len(sizes)).astype(np.int32),
            np.bincount(entry_of, weights / sizes[clips]).astype(np.float32),
            length_factors((tokens != PAD).sum(-1), tokens.shape[1]),
        )

    @cached_property
    def ends(self) -> np.ndarray:
        return self.clip_counts.cumsum()

    @cached_property
    def common(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The common n-grams' columns, and their entries as `sparse_sums` takes them."""
        is_common = self.clip_counts >= COMMON
        counts, entries = self.clip_counts[is_common], np.repeat(is_common, self.clip_counts)
        starts = counts.cumsum() - counts
        clips = self.clips[entries].astype(np.intp)  # or each use would convert them
        return np.flatnonzero(is_common), starts, clips, self.weights[entries]

    def agreement(self, tokens: np.ndarray, clip_weights: np.ndarray) -> np.ndarray:
        return Agreement(self, clip_weights)(tokens)

    def by_clip(self, tokens: np.ndarray) -> np.ndarray:
        """[captions, clips]: each caption's `Agreement` with each training clip alone."""
        ngrams, clip_count = NGrams.of(trimmed(tokens)), int(self.clips.max()) + 1
        columns = np.minimum(np.searchsorted(self.keys, ngrams.keys), len(self.keys) - 1)
        known = self.keys[columns] == ngrams.keys
        rarities = np.log(clip_count / np.where(known, self.clip_counts[columns], 1))
        factors = SCALE * self.length_factors[(tokens != PAD).sum(-1)]
        earned = ngrams.unit_weights(rarities) * known * factors[ngrams.captions]
        used, lines = np.unique(columns, return_inverse=True)
        owners, entries = self.entries_of(used)
        starts, blocks = np.searchsorted(ngrams.captions, np.arange(len(tokens))), []
        for first in range(0, clip_count, CLIPS_AT_ONCE):
            dense = np.zeros((len(used), min(CLIPS_AT_ONCE, clip_count - first)), np.float32)
            clips = self.clips[entries] - first
            inside = (clips >= 0) & (clips < CLIPS_AT_ONCE)
            dense[owners[inside], clips[inside]] = self.weights[entries[inside]]
            blocks.append(sparse_product(starts, lines, earned, dense))
        return np.concatenate(blocks, axis=1)

    def entries_of(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All entries of these n-grams: each one's place in `columns`, and its number."""
        counts = self.clip_counts[columns]
        entries = np.arange(counts.sum()) + np.repeat(self.ends[columns] - counts.cumsum(), counts)
        return np.repeat(np.arange(len(columns)), counts), entries


@dataclass(frozen=True)
class Agreement:
    """Each caption's CIDEr against each training clip, summed with `clip_weights`.

    Unlike in CIDEr, an n-gram earns once however often a caption repeats it.
    """

    table: NGramTable
    clip_weights: np.ndarray
    length: int = 0  # that a caption should have; 0: that of the training captions
    gains: np.ndarray | None = None  # [tokens]: what each word adds, if words are checked
    chances: np.ndarray | None = None  # [tokens]: that each is right

    @cached_property
    def length_factors(self) -> np.ndarray:
        usual = self.table.length_factors
        return length_factors(np.array([self.length]), len(usual) - 1) if self.length else usual

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        table, ngrams = self.table, NGrams.of(trimmed(tokens))
        keys, key_of = np.unique(ngrams.keys, return_inverse=True)
        columns = np.minimum(np.searchsorted(table.keys, keys), len(table.keys) - 1)
        known, expected = table.keys[columns] == keys, np.zeros(len(keys))
        expected[known] = self.expected(columns[known])
        rarities = np.log(len(self.clip_weights) / np.where(known, table.clip_counts[columns], 1))
        earned = ngrams.unit_weights(rarities[key_of]) * expected[key_of]
        totals = np.bincount(ngrams.captions, earned, len(tokens))
        agreements = SCALE * totals * self.length_factors[(tokens != PAD).sum(-1)]
        if self.gains is None:
            return np.asarray(agreements)
        unseen = np.bincount(ngrams.captions, ~known[key_of], len(tokens))
        gains = self.gains[tokens]
        # Only the best word earns, or synonyms would pile up, as in "soccer football".
        checked = np.maximum(gains, 0).max(-1) + np.minimum(gains, 0).sum(-1)
        return np.asarray(agreements + checked - UNSEEN * unseen - EMPTY * ~gains.any(-1))

    def expected(self, columns: np.ndarray) -> np.ndarray:
        """These n-grams' weights in the weighted clips."""
        table, (owners, entries) = self.table, self.table.entries_of(columns)
        weights = table.weights[entries] * self.clip_weights[table.clips[entries]]
        return np.bincount(owners, weights, len(columns))


class RepeatedAgreement(Agreement):
    """The same for many calls: the common n-grams, which cost most, are summed only once."""

    @cached_property
    def _common_sums(self) -> np.ndarray:
        return sparse_sums(*self.table.common[1:], self.clip_weights)

    def expected(self, columns: np.ndarray) -> np.ndarray:
        found, rare = np.zeros(len(columns)), self.table.clip_counts[columns] < COMMON
        found[rare] = super().expected(columns[rare])
        found[~rare] = self._common_sums[np.searchsorted(self.table.common[0], columns[~rare])]
        return found

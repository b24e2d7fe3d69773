"""CIDEr against every training clip at once, as a table from n-grams to the clips that use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from alsonet.store.vocabulary import PAD

ORDERS = 4
SCALE = 1000 / ORDERS  # to CIDEr on the paper's scale
LENGTH_SIGMA = 6
HASH_BASE = np.int64(0x1E3779B97F4A7C15)  # odd; products wrap around


def padded(captions: Sequence[Sequence[int]], length: int) -> np.ndarray:
    tokens = np.full((len(captions), length), PAD, np.int64)
    for line, caption in zip(tokens, captions, strict=True):
        line[: len(caption)] = caption
    return tokens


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
        lengths = np.arange(tokens.shape[1] + 1)
        shares = np.bincount((tokens != PAD).sum(-1), minlength=len(lengths)) / len(tokens)
        penalties = np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * LENGTH_SIGMA**2))
        return cls(
            keys,
            clip_counts.astype(np.int32),
            (entries % len(sizes)).astype(np.int32),
            np.bincount(entry_of, weights / sizes[clips]).astype(np.float32),
            penalties @ shares,
        )

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.clip_counts.cumsum()

    def agreement(self, tokens: np.ndarray, clip_weights: np.ndarray) -> np.ndarray:
        """Each caption's CIDEr against each training clip, summed with `clip_weights`.

        Unlike in CIDEr, an n-gram earns once however often a caption repeats it.
        """
        ngrams = NGrams.of(tokens)
        keys, key_of = np.unique(ngrams.keys, return_inverse=True)
        columns = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        counts = self.clip_counts[columns] * (self.keys[columns] == keys)
        entries = np.arange(counts.sum()) + np.repeat(self._ends[columns] - counts.cumsum(), counts)
        expected = np.bincount(
            np.repeat(np.arange(len(keys)), counts),
            self.weights[entries] * clip_weights[self.clips[entries]],
            len(keys),
        )
        rarities = np.log(len(clip_weights) / np.maximum(counts, 1))
        earned = ngrams.unit_weights(rarities[key_of]) * expected[key_of]
        totals = np.bincount(ngrams.captions, earned, len(tokens))
        return np.asarray(SCALE * totals * self.length_factors[(tokens != PAD).sum(-1)])

"""Whether a new sentence is built as the whole training captions are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from alsonet.plus.ngrams import HASH_BASE
from alsonet.store.corpus import BOS, PAD

FUNCTION_WORD, DETERMINER, NOUN_OR_ADJECTIVE, VERB = range(4)
KINDS = {"DT": DETERMINER, "NN": NOUN_OR_ADJECTIVE, "JJ": NOUN_OR_ADJECTIVE, "VB": VERB}


@dataclass(frozen=True)
class Grammar:
    classes: np.ndarray  # [tokens]: the number of a word's commonest tag; 0 if it has none
    kinds: np.ndarray  # [tokens]: FUNCTION_WORD, or one of KINDS
    patterns: np.ndarray  # sorted: each sentence's sequence of classes, hashed
    trigrams: np.ndarray  # sorted and hashed, a sentence's edges included
    trusted: np.ndarray  # sorted and hashed: the sentences that have no fault, whatever they say

    @classmethod
    def of(
        cls,
        sentences: np.ndarray,
        tags: Sequence[str],
        size: int,
        trusted: np.ndarray | None = None,
    ) -> Self:
        """From padded tokens below `size`, and the tags of all their words, end to end."""
        counts = Counter(zip(sentences[sentences != PAD].tolist(), tags, strict=True))
        tag_of = dict(reversed([pair for pair, _ in counts.most_common()]))
        names = sorted(set(tag_of.values()))
        classes, kinds = np.zeros(size, np.int16), np.zeros(size, np.int8)
        for token, tag in tag_of.items():
            classes[token] = 1 + names.index(tag)
            kinds[token] = KINDS.get(tag[:2], FUNCTION_WORD)
        exempt = sentences[:0] if trusted is None else trusted
        hashes = _hashed(classes[sentences]), _trigrams(sentences), _hashed(exempt)
        return cls(classes, kinds, *map(np.unique, hashes))

    def faults(self, sentences: np.ndarray) -> np.ndarray:
        """One for each unseen trigram, for an unseen pattern, and for naming something twice."""
        named = np.sort(sentences * (self.kinds[sentences] >= NOUN_OR_ADJECTIVE))
        twice = (named[:, 1:] == named[:, :-1]) & (named[:, 1:] != PAD)
        unseen = (~_among(self.trigrams, _trigrams(sentences))).sum(-1)
        unlike = ~_among(self.patterns, _hashed(self.classes[sentences]))
        faults = unseen + unlike + twice.any(-1)
        if len(self.trusted):
            faults[_among(self.trusted, _hashed(sentences))] = 0
        return np.asarray(faults)


def _hashed(rows: np.ndarray) -> np.ndarray:
    """The same for any amount of padding."""
    return np.asarray(rows.astype(np.int64) @ np.cumprod(np.full(rows.shape[-1], HASH_BASE)))


def _trigrams(sentences: np.ndarray) -> np.ndarray:
    edged = np.pad(sentences, ((0, 0), (1, 3)), constant_values=((0, 0), (BOS, PAD)))
    return _hashed(np.lib.stride_tricks.sliding_window_view(edged, 3, axis=-1))


def _among(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.asarray(known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] == keys)

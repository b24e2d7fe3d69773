"""Check each noun and verb against the picture, so that a caption names only what is there.

`studies/grounding.py` fits the chances' weights. The stakes were chosen on validation clips.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from alsonet.common.vectors import unit_vectors
from alsonet.data.tokens import PEOPLE, UNFINISHED
from alsonet.plus.ngrams import NGramTable, sparse_product, sparse_sums
from alsonet.plus.texts import Texts
from alsonet.store.corpus import Vocabulary

PREFIX = "grounding."  # of its arrays' names
FEWEST_LIKE, FEWEST = 3e-3, 1e-4  # added to a word's share of the like clips, and of all


class Rule(NamedTuple):
    """The log-odds that a word is right are linear in its evidence."""

    bias: float
    cosine: float  # of its vector with the clip's, both centred
    like: float  # the log of its share of the like clips
    overall: float  # and of all clips
    stake: float  # in CIDEr: a word adds this much times the chance by which it clears `bar`
    bar: float
    detail: float  # adds this much times the cosine by which it clears `PLAIN`


PLAIN = 0.2
# A noun has the text tower's vector of its own. Any other word has the mean of its clips' vectors.
RULES = {
    "noun": Rule(0.12, 8.7, 0.6, 0.43, 65, 0.42, 600),
    "rare noun": Rule(0.83, 5.4, 0.38, 0.59, 65, 0.5, 0),  # too few to fit, so as for verbs
    "verb": Rule(0.83, 5.4, 0.38, 0.59, 60, 0.33, 30),
}
DOUBT = 0.4  # a mean chance
# Shares of those stakes. A dataset's own like clips already tell much, above all if they had video.
OWN_STAKES, TEXT_STAKES = 0.2, 0.5


@dataclass(frozen=True)
class Grounding:
    frame_centre: np.ndarray  # [width]
    artefacts: np.ndarray  # [width]: the direction in which coarse JPEG moves a frame; 0 if unknown
    words: np.ndarray  # [checked words]: their tokens
    vectors: np.ndarray  # [checked words, width]: centred, and of length 1
    rules: np.ndarray  # [checked words, the fields of Rule]

    @classmethod
    def fit(cls, texts: Texts, vocabulary: Vocabulary, table: NGramTable) -> Self | None:
        if not texts.nouns or texts.frame_centre is None or not (kinds := _kinds(texts)):
            return None
        words = np.array(vocabulary.encode(kinds))
        clips = texts.vectors.astype(np.float32)
        sources = np.array([clip.source for clip in texts.clips])
        for source in set(sources):
            clips[sources == source] -= clips[sources == source].mean(0)
        starts, entries = _entries(table, words)
        clips = unit_vectors(clips)
        vectors = sparse_product(starts, table.clips[entries], table.weights[entries], clips)
        nouns = unit_vectors(np.stack(list(texts.nouns.values())))
        own = dict(zip(texts.nouns, (nouns - nouns.mean(0)), strict=True))
        for place, (word, kind) in enumerate(kinds.items()):
            vectors[place] = own[word] if kind == "noun" else vectors[place]
        artefacts = 0 * texts.frame_centre if texts.artefacts is None else texts.artefacts
        return cls(
            texts.frame_centre.astype(np.float32),
            unit_vectors(artefacts),
            words,
            unit_vectors(vectors).astype(np.float16).astype(np.float32),  # as stored
            np.array([RULES[kind] for kind in kinds.values()], np.float32),
        )

    def cleaned(self, frames: np.ndarray) -> np.ndarray:
        """As if they were compressed like a usual frame, since that says nothing of a subject."""
        amounts = (frames - self.frame_centre) @ self.artefacts
        return np.asarray(frames - amounts[..., None] * self.artefacts)

    def evidence(self, frames: np.ndarray, weights: np.ndarray, table: NGramTable) -> np.ndarray:
        """[clips, checked words, 3]: what `Rule` weighs. `weights` are the training clips'."""
        cosines = unit_vectors(self.cleaned(frames).mean(1) - self.frame_centre) @ self.vectors.T
        starts, entries = _entries(table, self.words)
        like = np.stack([sparse_sums(starts, table.clips[entries], None, own) for own in weights])
        overall = np.diff(starts, append=len(entries)) / weights.shape[1]
        shares = np.maximum(like, 0) + FEWEST_LIKE, np.broadcast_to(overall + FEWEST, like.shape)
        return np.stack([cosines, *np.log(shares)], -1)

    def judge(self, evidence: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """For one clip, each of `size` tokens' chance to be right, and what it adds to a score."""
        rule = Rule(*self.rules.T)
        odds = rule.bias + (evidence * self.rules[:, 1:4]).sum(-1)
        chances, gains, words = np.ones(size), np.zeros(size), self.words
        chances[words] = 1 / (1 + np.exp(-odds))
        gains[words] = rule.stake * (chances[words] - rule.bar)
        gains[words] += rule.detail * (evidence[:, 0] - PLAIN)
        return chances, gains

    def arrays(self) -> dict[str, np.ndarray]:
        own = vars(self) | {"vectors": self.vectors.astype(np.float16)}
        return {PREFIX + name: each for name, each in own.items()}

    @classmethod
    def of_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self | None:
        if not all(PREFIX + field.name in stored for field in fields(cls)):
            return None
        centre, artefacts, words, vectors, rules = (
            stored[PREFIX + field.name] for field in fields(cls)
        )
        return cls(centre, artefacts, words, vectors.astype(np.float32), rules)


def is_doubtful(chances: np.ndarray | None, tokens: np.ndarray) -> bool:
    """Whether a caption's checked words have a low chance, on average."""
    own = np.ones(0) if chances is None else chances[tokens]
    return bool((own < 1).any() and own[own < 1].mean() < DOUBT)


def _kinds(texts: Texts) -> dict[str, str]:
    """The key in `RULES` of each word that is checked, by its commonest tag."""
    counts = Counter(pair for clip in texts.clips for pair in clip.tagged_words())
    tags = dict(pair for pair, _ in reversed(counts.most_common()))
    return {
        word: "verb" if tag == "VB" else "noun" if word in texts.nouns else "rare noun"
        for word, tag in sorted(tags.items())
        if tag in ("NN", "VB") and word not in PEOPLE and word not in UNFINISHED
    }


def _entries(table: NGramTable, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each word's entries start, and their numbers. A word's key is its token."""
    columns = np.searchsorted(table.keys, words)
    counts = table.clip_counts[columns]
    return counts.cumsum() - counts, table.entries_of(columns)[1]

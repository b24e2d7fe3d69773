"""One pass gives each place its likeliest words. The caption is the best path through them."""

import heapq
import math
from collections.abc import Collection, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alsonet.decoding.passes import Clips, predict_at
from alsonet.model.settings import MAX_ALTERNATIVES
from alsonet.store.corpus import BOS, EOS, MASK, VIS

# What each costs a path, beside its words' negative log-probabilities.
UNKNOWN_WORDS, UNKNOWN_CLASSES, STUTTER = 1.0, 8.0, 1000.0
WORD_BONUS = 0.5  # without it the likeliest caption is too short, and says too little

Triple = tuple[int, ...]


class Ranking(NamedTuple):
    """One clip's pass."""

    words: list[list[int]]  # [places][ranks]
    log_probs: list[list[float]]  # the same shape
    length_log_probs: list[float]  # [places]: that the caption ends after each


class WordOrder(NamedTuple):
    """Which triples are known. Those of word classes also cover words too rare to be listed."""

    word_triples: Container[Triple]
    class_triples: Container[Triple]
    classes: Sequence[int]  # each token's; a word such as "a" or "is" is a class of its own

    @classmethod
    def of(cls, weights: Mapping[str, Any]) -> "WordOrder":
        """From a distilled network's, as arrays or tensors."""
        words, classes = (weights[f"{kind}_triples"].tolist() for kind in ("word", "class"))
        return cls(
            set(map(tuple, words)), set(map(tuple, classes)), weights["word_classes"].tolist()
        )

    def cost(self, first: int, second: int, third: int) -> float:
        if (first, second, third) in self.word_triples:
            return 0
        classes = self.classes[first], self.classes[second], self.classes[third]
        return UNKNOWN_WORDS + UNKNOWN_CLASSES * (classes not in self.class_triples)


def triples_of(sentence: Sequence[int]) -> list[Triple]:
    """Its start and its end count as words."""
    edged = (BOS, BOS, *sentence, EOS)
    return [edged[place : place + 3] for place in range(len(sentence) + 1)]


def rank_places(
    clips: Clips, count: int = MAX_ALTERNATIVES, also: Sequence[int] = ()
) -> list[Ranking]:
    """Each clip's ranking. Every place offers its `count` likeliest words, and these `also`."""
    logits = clips.encoded.length_logits
    tokens = np.full(logits.shape, VIS)[:, None]
    outputs = predict_at(clips, tokens, tokens == VIS, True, also or [MASK])
    words, log_probs, asked = (each[:, 0] for each in outputs)
    words, log_probs = words[..., :count], log_probs[..., :count]
    if also:
        words = np.dstack([words, np.broadcast_to(also, asked.shape)])
        log_probs = np.dstack([log_probs, asked])
    ends = logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True, dtype=float)
    return list(map(Ranking, words.tolist(), log_probs.tolist(), ends.tolist()))


def best_path(
    ranking: Ranking, order: WordOrder, verbs: Sequence[Collection[int]] = ()
) -> tuple[int, ...]:
    """The likeliest caption of any length, where each unknown triple counts against it.

    It holds a form of each of `verbs`, in their order, so the ranking must offer those at every
    place. The search is A*: it follows the most promising path, and so seldom looks at others.
    """
    words, log_probs, ends = ranking
    places, ends = len(words), [end + WORD_BONUS * place for place, end in enumerate(ends)]
    hope = [-math.inf] * (places + 1)  # the most that can still be had after so many words
    for place in reversed(range(places)):
        hope[place] = max(log_probs[place]) + max(ends[place], hope[place + 1])

    # Minus its hope; whether it goes on; its score; its words; the verbs that it has.
    paths: list[tuple[float, bool, float, tuple[int, ...], int]] = [(0, True, 0, (BOS, BOS), 0)]
    expanded = set()
    while True:
        _, goes_on, score, path, used = heapq.heappop(paths)
        if not goes_on:
            return path[2:]
        place, (first, second) = len(path) - 2, path[-2:]
        if (state := (place, first, second, used)) in expanded:
            continue
        expanded.add(state)
        for word, log_prob in zip(words[place], log_probs[place], strict=True):
            longer, total = (*path, word), score + log_prob - STUTTER * (word == second)
            total -= order.cost(first, second, word)
            has = used + (used < len(verbs) and word in verbs[used])
            if place + 1 < places:
                heapq.heappush(paths, (-total - hope[place + 1], True, total, longer, has))
            if has == len(verbs):
                total += ends[place] - order.cost(second, word, EOS)
                heapq.heappush(paths, (-total, False, total, longer, has))


def likeliest_words(ranking: Ranking) -> tuple[int, ...]:
    """At the likeliest length, each place's likeliest word, whatever stands beside it."""
    length = 1 + int(np.argmax(ranking.length_log_probs))
    return tuple(words[0] for words in ranking.words[:length])

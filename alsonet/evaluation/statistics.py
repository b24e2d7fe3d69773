"""What the caption metrics do not show: diversity, fragments, nouns, and the ranking of verbs."""

from collections.abc import Collection, Container, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np

from alsonet.data.sampling import evenly_spaced
from alsonet.data.tagging import tag
from alsonet.data.tokens import is_fragment, tokenise

MAX_REFERENCES = 5000  # evenly spaced ones stand for more

Words = tuple[str, ...]


def diversity(captions: Sequence[Sequence[str]], vocabulary: Collection[str]) -> dict[str, float]:
    """Words a caption, and the percentage of the vocabulary that the captions use."""
    used = {word for caption in captions for word in caption}.intersection(vocabulary)
    return {
        "average_length": sum(map(len, captions)) / len(captions),
        "vocabulary_usage": 100 * len(used) / len(vocabulary),
    }


def originality(
    captions: Sequence[tuple[str, ...]], training_captions: Container[tuple[str, ...]]
) -> dict[str, float]:
    """The percentages of captions not seen in training, and that repeat a word back to back."""
    stutters = [any(a == b for a, b in pairwise(caption)) for caption in captions]
    return {
        "novel": 100
        * sum(caption not in training_captions for caption in captions)
        / len(captions),
        "repeats": 100 * sum(stutters) / len(captions),
    }


def rank_correlation(expected: Sequence[float], ciders: np.ndarray) -> dict[str, float]:
    """Spearman's, between each clip's expected CIDEr and its real one, if both vary."""
    if len(set(expected)) < 2 or len(set(ciders)) < 2:
        return {}

    def ranks(values: Sequence[float] | np.ndarray) -> np.ndarray:
        _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
        return np.asarray((sizes.cumsum() - (sizes - 1) / 2)[groups])

    return {"expected_cider_spearman": float(np.corrcoef(ranks(expected), ranks(ciders))[0, 1])}


def verb_ranking(scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Precision at 5 and mean average precision of each clip's ranking of the verbs, x100.

    Both arrays are [clips, verbs]. Clips with no listed verb are left out.
    """
    hits = np.take_along_axis(labels, np.argsort(-scores, axis=1, kind="stable"), axis=1)
    hits = hits[hits.any(axis=1)]
    if len(hits) == 0:
        return {}
    precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    average_precision = (precision * hits).sum(axis=1) / hits.sum(axis=1)
    return {
        "verb_p5": float(100 * hits[:, :5].mean()),
        "verb_map": float(100 * average_precision.mean()),
    }


def reading_statistics(
    systems: Mapping[str, Sequence[Words]], references: Sequence[Sequence[str]]
) -> dict[str, dict[str, float]]:
    """For each system, whose captions are in the order of `references`. Shares are per cent."""
    truths = [list(filter(None, map(tokenise, texts))) for texts in references]
    sample = evenly_spaced(list(chain.from_iterable(truths)), MAX_REFERENCES)
    tags = tag(chain(sample, *systems.values()))
    mentioned = [set(chain.from_iterable(own)) for own in truths]

    def fragments(captions: Sequence[Words]) -> float:
        return 100 * sum(is_fragment(c, tags[c].classes) for c in captions) / len(captions)

    def nouns(caption: Words) -> set[str]:
        tagged = zip(caption, tags[caption].classes, strict=True)
        return {word for word, kind in tagged if kind.startswith("NN")}

    def statistics(captions: Sequence[Words]) -> dict[str, float]:
        named = list(map(nouns, captions))
        right = sum(len(own & words) for own, words in zip(named, mentioned, strict=True))
        return {
            "fragments": fragments(captions),
            "reference_fragments": fragments(sample),
            "nouns": len(set(chain.from_iterable(named))),
            "noun_precision": 100 * right / max(1, sum(map(len, named))),
        }

    return {name: statistics(captions) for name, captions in systems.items()}

"""Paragraphs as VLTinT's evaluator reads them: no PTB tokeniser, and punctuation counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean


def as_prediction(sentences: Iterable[str]) -> str:
    return " ".join(" ".join(sentences).lower().split())


def as_reference(paragraph: str) -> str:
    return as_prediction([paragraph.replace(".", " .")])


def repetition(videos: Iterable[Sequence[str]]) -> dict[str, float]:
    """Div@2 and R@4, x100, as means over videos. No n-gram crosses a sentence's end."""
    div2, r4 = [], []
    for sentences in videos:
        words = [s.lower().strip().removesuffix(".").replace(",", " ").split() for s in sentences]
        single, pairs, fours = (_ngrams(words, length) for length in (1, 2, 4))
        div2.append(len(pairs) / max(1, single.total()))
        r4.append((fours.total() - len(fours)) / max(1, fours.total()))
    return {"div2": 100 * fmean(div2), "r4": 100 * fmean(r4)}


def _ngrams(sentences: Iterable[Sequence[str]], length: int) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + length])
        for words in sentences
        for start in range(len(words) - length + 1)
    )

"""Let some items stand for many: evenly spaced ones, or the clips whose captions differ most."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from alsonet.common.progress import Progress
from alsonet.data.tokens import tokenise

Item = TypeVar("Item")


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]


def most_varied(captions: Sequence[Iterable[str]], count: int) -> list[int]:
    """The places of `count` clips, in order. Each next one adds most to the words that are covered.

    A word is worth less each time that it is covered, and less if only one or two clips have it,
    since it may be a slip. It goes by words, because embedding every caption would take hours.
    """
    if not 0 < count < len(captions):
        return list(range(len(captions) if count > 0 else 0))
    words = [tuple(sorted(set(tokenise(" ".join(own))))) for own in captions]
    counts = Counter(chain.from_iterable(words))
    weights = {word: (0.7, 1.4, 1.7)[min(count, 3) - 1] for word, count in counts.items()}
    worth, covered = dict(weights), Counter[str]()

    def loss(clip: int) -> float:
        return -sum(map(worth.__getitem__, words[clip])) / math.sqrt(1 + len(words[clip]))

    waiting, chosen = sorted((loss(clip), clip) for clip in range(len(words))), []
    for _ in Progress(range(count), "choosing captions", unit="clip"):
        # Gains only ever fall, so a clip that is still nearly the best needs no rival checked.
        clip = heapq.heappop(waiting)[1]
        while waiting and (own := loss(clip)) > 0.9 * waiting[0][0]:
            clip = heapq.heapreplace(waiting, (own, clip))[1]
        chosen.append(clip)
        for word in words[clip]:
            covered[word] += 1
            worth[word] = weights[word] / (1 + covered[word]) ** 2
    return sorted(chosen)

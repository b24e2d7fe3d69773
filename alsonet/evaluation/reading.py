"""What a reader sees and CIDEr does not: fragments, and how many things the captions name."""

from collections.abc import Mapping, Sequence
from itertools import chain

from alsonet.common.thinning import evenly_spaced
from alsonet.text.sentences import is_fragment
from alsonet.text.tagging import tag
from alsonet.text.tokens import tokenise

MAX_REFERENCES = 5000  # evenly spaced ones stand for more

Words = tuple[str, ...]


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

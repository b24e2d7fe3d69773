"""Small seeded random paragraphs with every stream, for self-checks."""

from collections.abc import Callable, Sequence

import numpy as np

from alsonet.paragraph.data.records import EventText, ParagraphCorpus, VideoText
from alsonet.store.features import Features, Recipe, Stream

SNIPPETS, WORDS, EVENT_COUNTS = 10, 20, (3, 1, 4, 2, 1)
STREAMS = ("appearance", "motion", "agents", "scene_words", "sentences")


def random_paragraphs(
    seed: int = 0, streams: Sequence[str] = STREAMS, event_counts: Sequence[int] = EVENT_COUNTS
) -> tuple[ParagraphCorpus, Features]:
    rng = np.random.default_rng(seed)

    def event(number: int, count: int) -> EventText:
        return EventText(
            number=number,
            start=number / count,
            end=(number + rng.uniform(0.5, 1)) / count,
            sentence="",
            tokens=rng.integers(6, 6 + WORDS, rng.integers(2, 7)).tolist(),
            verbs=np.flatnonzero(rng.random(3) < 0.3).tolist(),
        )

    videos = {
        f"v{n}": VideoText(events=[event(e, count) for e in range(count)], references=["w1 w2 ."])
        for n, count in enumerate(event_counts)
    }
    rows: dict[str, Callable[[int], np.ndarray]] = {
        "appearance": lambda _: rng.normal(size=(SNIPPETS, 7)),
        "motion": lambda _: rng.normal(size=(SNIPPETS, 5)),
        "agents": lambda n: np.c_[
            rng.integers(SNIPPETS, size=3 * n - 3), rng.random((3 * n - 3, 4))
        ],
        "scene_words": lambda _: rng.integers(6, 6 + WORDS, (SNIPPETS, 3)) * np.array([1, 1, 0]),
        "sentences": lambda n: rng.normal(size=(n, 6)),
    }
    features = Features(
        {name: number for number, name in enumerate(videos)},
        {stream: Stream.of(list(map(rows[stream], event_counts))) for stream in streams},
        dict.fromkeys(streams, Recipe(backbone=None, rows=SNIPPETS)),
    )
    words, verbs = [f"w{n}" for n in range(WORDS)], ["a", "b", "c"]
    corpus = ParagraphCorpus(
        words=words, word_counts=[9] * WORDS, verbs=verbs, train=videos, val=videos, test={}
    )
    return corpus, features

"""Seeded random data of any shape, for benchmarks and self-checks. It has nothing to learn."""

from dataclasses import dataclass, field

import numpy as np

from alsonet.store.corpus import FIRST_WORD, Corpus, HeldOutClip, TrainingClip
from alsonet.store.features import FEATURE_TYPE, Features, Stream
from alsonet.store.recipes import Recipe


@dataclass(frozen=True)
class DataShape:
    """The defaults are those of `msvd-clips`."""

    streams: dict[str, int] = field(default_factory=lambda: {"appearance": 768, "motion": 359})
    rows: int = 8
    vocabulary: int = 4133
    verbs: int = 256
    mean_length: int = 7
    max_length: int = 20
    visual_share: float = 0.45
    clips: int = 279
    captions_per_clip: int = 10
    held_out_clips: int = 128


def synthetic_dataset(shape: DataShape, seed: int = 0) -> tuple[Corpus, Features]:
    rng = np.random.default_rng(seed)
    shortest = min(3, shape.mean_length)

    def verbs() -> list[int]:
        return sorted(set(rng.integers(shape.verbs, size=max(1, shape.verbs // 32)).tolist()))

    def training_clip() -> TrainingClip:
        lengths = shortest + rng.poisson(shape.mean_length - shortest, shape.captions_per_clip)
        lengths = lengths.clip(max=shape.max_length)
        return TrainingClip(
            captions=[rng.integers(FIRST_WORD, shape.vocabulary, n).tolist() for n in lengths],
            visual=[np.flatnonzero(rng.random(n) < shape.visual_share).tolist() for n in lengths],
            verbs=verbs(),
            length_counts=np.bincount(lengths - 1, minlength=shape.max_length).tolist(),
        )

    words = [f"w{number}" for number in range(FIRST_WORD, shape.vocabulary)]
    held_out = {
        f"held-out{number}": HeldOutClip(
            references=[" ".join(rng.choice(words[:32], shape.mean_length))], verbs=verbs()
        )
        for number in range(shape.held_out_clips)
    }
    corpus = Corpus(
        words=words,
        verbs=[f"verb{number}" for number in range(shape.verbs)],
        min_length=shortest,
        max_length=shape.max_length,
        train={f"train{number}": training_clip() for number in range(shape.clips)},
        val=held_out,
        test=held_out,
    )
    names = [*corpus.train, *held_out]
    streams = {
        name: Stream.of([rng.normal(size=(shape.rows, width)).astype(FEATURE_TYPE) for _ in names])
        for name, width in shape.streams.items()
    }
    recipes = dict.fromkeys(streams, Recipe(backbone=None, rows=shape.rows))
    return corpus, Features({name: n for n, name in enumerate(names)}, streams, recipes)

"""Trace the models on test clips that are evenly spread, never picked for their captions."""

from collections.abc import Mapping
from pathlib import Path

from alsonet.common.thinning import evenly_spaced
from alsonet.consensus.whole_model import WholeModel
from alsonet.decoding.attention import attention_by_stream
from alsonet.store.corpus import Corpus
from alsonet.store.examples import Example, Examples, Trace
from alsonet.store.features import Features
from alsonet.video.frames import film_strip

CLIPS, REFERENCES = 12, 3
FRAMES, FRAME_SIZE = 4, (160, 120)


def write_examples(
    folder: Path,
    models: Mapping[str, WholeModel],
    corpus: Corpus,
    features: Features,
    videos: Mapping[str, Path],
    spans: Mapping[str, tuple[float, float]] | None = None,
) -> None:
    names = corpus.test_clips()
    clips = evenly_spaced(names, CLIPS)
    traces = {name: trace(model, features, clips) for name, model in models.items()}
    folder.mkdir()
    examples = []
    for number, clip in enumerate(clips):
        picture = f"frames{number}.jpg" if clip in videos and videos[clip].exists() else None
        if picture:
            frames = film_strip(videos[clip], FRAMES, FRAME_SIZE, (spans or {}).get(clip))
            frames.save(folder / picture, quality=88)
        examples.append(
            Example(
                clip=clip,
                references=list(dict.fromkeys(corpus.test[clip].references))[:REFERENCES],
                frames=picture,
                traces={name: found[number] for name, found in traces.items()},
            )
        )
    Examples(
        backbones=features.sources,
        clip_counts={"train": len(corpus.train), "val": len(corpus.val), "test": len(names)},
        examples=examples,
    ).save(folder / "examples.json")


def trace(model: WholeModel, features: Features, clips: list[str]) -> list[Trace]:
    generator, traces = model.generator(), []
    for clip in clips:
        streams = features.take([clip], model.card.architecture.network.frames)
        (caption,) = generator.generate(streams, "npd", record=True)
        attention = attention_by_stream(generator, streams, caption.template)
        traces.append(
            Trace(
                template=list(caption.template),
                words=list(caption.words),
                probabilities=list(caption.probabilities),
                attention={name: vectors.sum(-1).tolist() for name, vectors in attention.items()},
            )
        )
    return traces

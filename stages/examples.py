"""Trace the models for Figures 7 to 9, on test clips that are evenly spread and never picked."""

from collections.abc import Mapping
from pathlib import Path

from alsonet.captioning.loaded_model import load_model
from alsonet.common.devices import announce
from alsonet.common.files import atomic
from alsonet.common.threads import tune_cpu
from alsonet.data.sampling import evenly_spaced
from alsonet.decoding.loaded import LoadedModel, attention_by_stream
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.examples import Example, Examples, Trace
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.workspace import Inventory
from alsonet.video.frames import film_strip

MODELS = ("nacf", "intra-inter", "alsonet")

CLIPS, REFERENCES = 12, 3
FRAMES, FRAME_SIZE = 4, (160, 120)


def main(dataset: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    models = {name: load_model(paths.models / name) for name in MODELS}
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    inventory = Inventory.load(paths.inventory)
    with atomic(paths.examples) as scratch:
        write_examples(scratch, models, corpus, features, inventory.videos, inventory.spans)


def write_examples(
    folder: Path,
    models: Mapping[str, LoadedModel],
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
    Examples(examples=examples).save(folder / "examples.json")


def trace(model: LoadedModel, features: Features, clips: list[str]) -> list[Trace]:
    generator, traces = model.generator(), []
    for clip in clips:
        streams = features.take([clip], model.config.architecture.network.frames)
        (caption,) = generator.generate(streams, "npd", record=True)
        attention = attention_by_stream(model, streams, caption.template)
        traces.append(
            Trace(
                template=list(caption.template),
                words=list(caption.words),
                probabilities=list(caption.probabilities),
                attention={name: vectors.sum(-1).tolist() for name, vectors in attention.items()},
            )
        )
    return traces


if __name__ == "__main__":
    run(main)

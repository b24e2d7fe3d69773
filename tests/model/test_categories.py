"""MSR-VTT's categories reach the teacher and every decoder."""

from dataclasses import replace

import numpy as np
import pytest
from accelerate import Accelerator
from tiny import NETWORK, SHAPE, TEACHER_JOB, exported, job_with

from alsonet.build.networks import fit
from alsonet.captioning.loaded_model import load_model
from alsonet.data.synthetic import synthetic_dataset
from alsonet.store.corpus import HeldOutClip, TrainingClip
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe
from alsonet.training.settings import TrainSettings


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Clips that look alike, with two-word captions that only the category tells apart."""
    corpus, _ = synthetic_dataset(replace(SHAPE, max_length=4, mean_length=2))
    captions = [corpus.words[:2], corpus.words[2:4]]
    names = [f"clip{number}" for number in range(8)]
    train = {
        name: TrainingClip(
            captions=[corpus.vocabulary.encode(captions[number % 2])],
            visual=[[1]],
            verbs=[],
            length_counts=[0, 1, 0, 0],
        )
        for number, name in enumerate(names)
    }
    val = {names[n]: HeldOutClip(references=[" ".join(captions[n])], verbs=[]) for n in range(2)}
    corpus = corpus.model_copy(update={"train": train, "val": val})
    streams = {
        "motion": Stream.of(list(np.random.default_rng(0).normal(size=(1, 3, 4))) * 8),
        "category": Stream.of([np.eye(1, 2, number % 2) for number in range(8)]),
    }
    recipes = dict.fromkeys(streams, Recipe(backbone=None, rows=1))
    features = Features({name: n for n, name in enumerate(names)}, streams, recipes)

    settings, teacher = TrainSettings(epochs=3, learning_rate=0.01), None
    for job in (TEACHER_JOB, job_with()):
        job = job.model_copy(update={"train": settings})
        model, *_ = fit("x", job, corpus, features, teacher, Accelerator(cpu=True))
        teacher = model.network
    folder = tmp_path_factory.mktemp("categories") / "model"
    model.save(folder)
    batch = features.take(names[:2], NETWORK.frames)
    return load_model(folder), batch, [" ".join(words) for words in captions]


@pytest.mark.parametrize("decoder", ["beam", "npd", "mp", "l2r-npd"])
def test_the_category_decides_the_caption(trained, decoder):
    model, batch, expected = trained
    assert [caption.text for caption in model.generator().generate(batch, decoder)] == expected


def test_it_does_when_exported_too(trained, tmp_path):
    model, batch, expected = trained
    model.save(tmp_path / "model")
    assert [caption.text for caption in exported(tmp_path / "model").generate(batch)] == expected

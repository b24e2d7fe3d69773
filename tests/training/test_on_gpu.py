"""Run these with `pytest -m gpu`."""

import numpy as np
import pytest
import torch
from tiny import CPU, NETWORK, SHAPE, job_with

from alsonet.captioning.benchmark import lifelike_model
from alsonet.common.team import start_accelerator
from alsonet.common.workers import RuntimeSettings
from alsonet.data.synthetic import synthetic_dataset
from alsonet.store.recipes import Recipe
from scripts import check_gpus
from scripts.trial_trainings import KINDS

pytestmark = pytest.mark.gpu


def test_every_kind_of_training_passes_the_check():
    assert [finding for finding, passed in check_gpus.compare().items() if not passed] == []


@pytest.mark.parametrize("kind", KINDS)
def test_no_step_waits_for_the_gpu(kind):
    trainer = KINDS[kind](start_accelerator(RuntimeSettings()), 2, 0.1).trainer
    list(trainer.run_epoch(0))
    torch.cuda.set_sync_debug_mode("error")
    try:
        steps = list(trainer.run_epoch(1))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(losses["total"].is_cuda and losses["total"].isfinite() for losses in steps)


@pytest.mark.parametrize("decoder", ["npd", "l2r-npd"])
def test_the_gpu_writes_the_cpus_captions(decoder):
    corpus, features = synthetic_dataset(SHAPE)
    clips, captions = features.take(list(corpus.test), NETWORK.frames), []
    for device in (CPU, torch.device("cuda")):
        generator = lifelike_model(job_with(), corpus, features, device).generator()
        captions.append([caption.text for caption in generator.generate(clips, decoder)])
    assert np.mean(np.equal(*captions)) > 0.9


def test_the_gpu_gives_the_cpus_features(siglip_model):
    from alsonet.features.backbones.loading import load_backbone

    pixels = np.random.default_rng(0).normal(size=(4, 3, 32, 32)).astype(np.float32)
    recipe = Recipe(backbone=str(siglip_model), rows=4)
    exact = load_backbone("appearance", recipe.model_copy(update={"precision": "float32"}), "cpu")
    found = load_backbone("appearance", recipe, "cuda").embed(pixels)
    np.testing.assert_allclose(found, exact.embed(pixels), atol=0.05)

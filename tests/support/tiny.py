"""Small random data and models."""

import numpy as np
import torch

from alsonet.data.synthetic import DataShape, synthetic_dataset
from alsonet.model.settings import NetworkSettings
from alsonet.plus.model import PlusModel
from alsonet.training.batches import TrainingSet
from alsonet.training.distributed import Share
from alsonet.training.objective import Objective
from alsonet.training.settings import (
    TEACHER_OBJECTIVE,
    Job,
    ObjectiveSettings,
    TrainSettings,
    paper_weights,
)
from alsonet.training.trainer import build_network

CPU = torch.device("cpu")
SHAPE = DataShape(
    streams={"appearance": 10, "motion": 6},
    rows=5,
    vocabulary=24,
    verbs=7,
    mean_length=5,
    max_length=10,
    visual_share=0.3,
    clips=5,
    captions_per_clip=4,
    held_out_clips=12,
)
NETWORK = NetworkSettings(width=16, feed_forward=24, heads=2, dropout=0, frames=3)
WEIGHTS = paper_weights(0.8, 0.6, 0.7)
TEACHER_JOB = Job(autoregressive=True, network=NETWORK, objective=TEACHER_OBJECTIVE)


def as_plus(model):
    return PlusModel(model.config, model.network, model.teacher)


def job_with(weights=WEIGHTS, seed=0, train=None, network=NETWORK, **branches):
    objective = ObjectiveSettings(weights=weights, **branches)
    return Job(seed=seed, network=network, objective=objective, train=train or TrainSettings())


def objective_and_batch(job, captions=None):
    corpus, features = synthetic_dataset(SHAPE, job.seed)
    objective = Objective(build_network(job, corpus, features, None), job.objective)
    data = TrainingSet(corpus, features, job)
    captions = np.arange(0, 20, 2) if captions is None else captions
    return objective, data.batch(captions, 0, 0, Share(len(captions)), CPU), data, captions


def gradients(module, loss):
    """By parameter name, for those that receive any."""
    names, weights = zip(*module.named_parameters(), strict=True)
    found = torch.autograd.grad(loss, weights, allow_unused=True, retain_graph=True)
    return {n: g for n, g in zip(names, found, strict=True) if g is not None and g.any()}


def exported(folder):
    """The generator that captions with this model where torch has not been imported."""
    from alsonet.captioning.exported import exported_generator
    from alsonet.captioning.loaded_model import load_model
    from alsonet.model.config import read_config

    return exported_generator(folder, read_config(folder), lambda: load_model(folder))

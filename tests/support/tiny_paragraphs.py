"""A trainer on small random paragraphs."""

import numpy as np

from alsonet.common.team import start_accelerator
from alsonet.common.workers import RuntimeSettings
from alsonet.paragraph.settings import (
    ParagraphJob,
    ParagraphNetworkSettings,
    ParagraphTrainSettings,
)
from alsonet.paragraph.training import ParagraphTrainer
from scripts.trial_trainings import STREAMS, random_paragraphs


def trainer_with(seed=0, streams=STREAMS, action_weight=0.7, train=None, **network):
    sizes = {"width": 16, "heads": 2, "layers": 2, "video_slots": 6, "text_slots": 7, "dropout": 0}
    job = ParagraphJob(
        seed=seed,
        action_weight=action_weight,
        network=ParagraphNetworkSettings(**sizes | network),
        train=ParagraphTrainSettings(**train or {}),
    )
    accelerator = start_accelerator(RuntimeSettings())
    return ParagraphTrainer(job, *random_paragraphs(seed, streams), accelerator)


def first_gradients(trainer):
    trainer.compute_gradients(np.array([1, 4, 0, 2, 3]), 0, 0)  # first share: no agent, no memory
    return {n: w.grad for n, w in trainer.objective.named_parameters() if w.requires_grad}

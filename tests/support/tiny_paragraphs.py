"""Small random paragraph data. Run as a script on two processes, it saves their gradients."""

import sys

import numpy as np
import torch

from alsonet.paragraph.data.records import EventText, ParagraphCorpus, VideoText
from alsonet.paragraph.settings import (
    ParagraphJob,
    ParagraphNetworkSettings,
    ParagraphTrainSettings,
)
from alsonet.paragraph.training.trainer import ParagraphTrainer
from alsonet.store.features import Features, Recipe, Stream
from alsonet.training.launch import start_accelerator
from alsonet.training.settings import RuntimeSettings

SNIPPETS, WORDS, EVENT_COUNTS = 10, 20, (3, 1, 4, 2, 1)
STREAMS = ("appearance", "motion", "agents", "scene_words", "sentences")


def random_paragraphs(seed=0, streams=STREAMS):
    rng = np.random.default_rng(seed)

    def event(number, count):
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
        for n, count in enumerate(EVENT_COUNTS)
    }
    rows = {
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
        {stream: Stream.of(list(map(rows[stream], EVENT_COUNTS))) for stream in streams},
        dict.fromkeys(streams, Recipe(backbone=None, rows=SNIPPETS)),
    )
    words, verbs = [f"w{n}" for n in range(WORDS)], ["a", "b", "c"]
    corpus = ParagraphCorpus(
        words=words, word_counts=[9] * WORDS, verbs=verbs, train=videos, val=videos, test={}
    )
    return corpus, features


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


if __name__ == "__main__":
    trainer = trainer_with()
    assert trainer.accelerator.num_processes == 2
    gradients = [first_gradients(trainer) for _ in range(2)][-1]  # DDP objects at the second step
    if trainer.accelerator.is_main_process:
        torch.save(gradients, sys.argv[1])
    trainer.accelerator.end_training()

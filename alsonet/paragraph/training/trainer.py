"""VLTinT's training recipe, for the project's training loop."""

from copy import deepcopy

import numpy as np
import torch
from accelerate import Accelerator

from alsonet.common.errors import InputError
from alsonet.model.packing import to_device
from alsonet.paragraph.data.records import (
    AGENTS,
    ENVIRONMENT_STREAMS,
    SCENE_WORDS,
    SENTENCES,
    ParagraphCorpus,
)
from alsonet.paragraph.model.batches import gather_events
from alsonet.paragraph.model.network import ParagraphArchitecture, ParagraphNetwork
from alsonet.paragraph.settings import ParagraphJob
from alsonet.paragraph.training.objective import ParagraphBatch, ParagraphObjective
from alsonet.store.features import Features
from alsonet.store.vocabulary import FIRST_WORD
from alsonet.training.distributed import Share
from alsonet.training.stepper import Stepper

MAX_AVERAGE_DECAY = 0.9999


def build_paragraph_network(
    job: ParagraphJob, corpus: ParagraphCorpus, features: Features, word_vectors: np.ndarray | None
) -> ParagraphNetwork:
    """Seeded. The predictor is built last, so both rows share their other starting weights."""
    if job.action_weight is not None and not corpus.verbs:
        raise InputError("params.yaml: the verb list is empty; lower corpus.min_verb_events")
    torch.manual_seed(job.seed)
    widths = features.widths
    network = ParagraphNetwork(
        ParagraphArchitecture(
            network=job.network,
            environment={s: widths[s] for s in ENVIRONMENT_STREAMS if s in widths},
            agent_width=widths.get(AGENTS, 1) - 1,
            scene_words=SCENE_WORDS in widths,
            vocabulary_size=len(corpus.vocabulary),
            verb_count=0 if job.action_weight is None else len(corpus.verbs),
        )
    )
    if word_vectors is not None and word_vectors.shape[1] == job.network.width:
        vectors = torch.tensor(word_vectors).float()
        known = vectors.any(-1)
        scaled = vectors[known] / vectors[known].std()  # to the size of the other inputs
        network.words.weight.data[FIRST_WORD:][known] = scaled
    if network.action_predictor is not None:
        events = [event for video in corpus.train.values() for event in video.events]
        verbs = torch.tensor([verb for event in events for verb in event.verbs], dtype=torch.long)
        counts = verbs.bincount(minlength=len(corpus.verbs))
        network.action_predictor.start_from_frequencies(counts, len(events))
    return network


class ParagraphTrainer(Stepper[ParagraphNetwork]):
    """Its `network`, which is validated and kept, is a running average of the trained weights."""

    def __init__(
        self,
        job: ParagraphJob,
        corpus: ParagraphCorpus,
        features: Features,
        accelerator: Accelerator,
        word_vectors: np.ndarray | None = None,
    ) -> None:
        self.job, self.corpus, self.features = job, corpus, features
        self.names = list(corpus.train)
        self.trained = build_paragraph_network(job, corpus, features, word_vectors)
        objective = ParagraphObjective(self.trained, job, features.widths.get(SENTENCES, 0))
        weights = list(objective.to(accelerator.device).parameters())
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": job.train.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0},
        ]
        # A part of the objective, so that it is saved for resuming.
        objective.average = average = deepcopy(self.trained).requires_grad_(False)
        optimizer = torch.optim.AdamW(groups, fused=True)
        super().__init__(objective, average, optimizer, accelerator, job.seed, job.train.epochs)
        self.patience = job.train.patience
        self.steps_an_epoch = len(self.plan(0))

    def plan(self, epoch: int) -> list[np.ndarray]:
        """Left-over videos are spread over the batches."""
        size = min(self.job.train.batch_size, len(self.names))
        if size < self.accelerator.num_processes:
            raise InputError(f"params.yaml: a batch of {size} videos has too few for each process")
        order = np.random.default_rng([self.job.seed, epoch]).permutation(len(self.names))
        return np.array_split(order, len(order) // size)

    def batch(self, items: np.ndarray, epoch: int, step: int, share: Share) -> ParagraphBatch:
        device, names = self.accelerator.device, [self.names[item] for item in items]
        mine = {name: self.corpus.train[name] for name in names[share.part]}
        events = [event for video in mine.values() for event in video.events]
        labels = np.zeros((len(events), len(self.corpus.verbs)), np.float32)
        for row, event in zip(labels, events, strict=True):
            row[event.verbs] = 1
        sentences = np.zeros(0)
        if SENTENCES in self.features.streams:
            sentences = np.concatenate([self.features.vectors(SENTENCES, name) for name in names])
        counts = np.array([len(self.corpus.train[name].events) for name in names])
        slots = self.job.network.text_slots
        lengths = np.array([min(len(event.tokens), slots - 2) for event in events])
        is_word = np.arange(slots - 1) <= lengths[:, None]  # the last is <eos>
        return ParagraphBatch(
            share=share,
            events=gather_events(mine, self.features, self.job.network, device),
            word_places=to_device(np.flatnonzero(is_word), device),
            verb_labels=to_device(labels, device),
            sentences=to_device(sentences, device).float(),
            first_event=int(counts[: share.part.start].sum()),
        )

    def learning_rate(self, epoch: int, step: int) -> float:
        """Up from zero through the warm-up, and then down to zero, both in a straight line."""
        settings = self.job.train
        progress = (epoch + (step + 0.5) / self.steps_an_epoch) / settings.epochs
        if progress < settings.warm_up:
            return settings.learning_rate * progress / settings.warm_up
        return settings.learning_rate * (1 - progress) / (1 - settings.warm_up)

    def update(self, epoch: int, step: int) -> None:
        self.accelerator.clip_grad_norm_(self.model.parameters(), self.job.train.gradient_clip)
        self.optimizer.step()
        steps = epoch * self.steps_an_epoch + step
        decay = min(MAX_AVERAGE_DECAY, (1 + steps) / (10 + steps))
        with torch.no_grad():
            torch._foreach_lerp_(
                list(self.network.parameters()), list(self.trained.parameters()), 1 - decay
            )

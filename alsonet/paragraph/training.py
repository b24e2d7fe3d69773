"""VLTinT's losses and training recipe. Each loss is a sum over events, and a mean over videos."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn

from alsonet.common.errors import InputError
from alsonet.common.team import announce_training
from alsonet.evaluation.cider import cider_by_clip
from alsonet.model.packing import to_device
from alsonet.paragraph.batches import Events, gather_events
from alsonet.paragraph.corpus import (
    AGENTS,
    ENVIRONMENT_STREAMS,
    SCENE_WORDS,
    SENTENCES,
    ParagraphCorpus,
    as_reference,
)
from alsonet.paragraph.network import (
    ParagraphArchitecture,
    ParagraphConfig,
    ParagraphModel,
    ParagraphNetwork,
)
from alsonet.paragraph.settings import ParagraphJob
from alsonet.store.corpus import FIRST_WORD
from alsonet.store.features import Features
from alsonet.store.workspace import Workspace
from alsonet.training.distributed import Share
from alsonet.training.loop import BaseTrainer, History, Validation, resuming, train
from alsonet.training.losses import action_loss, in_float32

MAX_AVERAGE_DECAY = 0.9999


@dataclass(frozen=True)
class ParagraphBatch:
    share: Share  # of the videos
    events: Events
    word_places: Tensor  # those of the flattened `events.text[:, 1:]` that are not padding
    verb_labels: Tensor  # [events, verbs]
    sentences: Tensor  # [events of the whole batch, width]
    first_event: int  # this process's, among those


class ParagraphObjective(nn.Module):
    def __init__(self, network: ParagraphNetwork, job: ParagraphJob, sentence_width: int) -> None:
        super().__init__()
        self.network, self.job = network, job
        self.contrast = None
        if sentence_width and job.train.contrastive_weight:
            self.contrast = Contrast(job.network.width, sentence_width)

    def forward(self, batch: ParagraphBatch) -> dict[str, Tensor]:
        """This process's share of each loss, and their weighted `total`."""
        network, text = self.network, batch.events.text
        encoded = network.encode(batch.events)
        video, words = network(batch.events, encoded).tensor_split([network.video_slots], dim=1)
        states = words[:, :-1].flatten(0, 1).index_select(0, batch.word_places)
        losses = {
            "caption": F.cross_entropy(
                network.head(states).float(),
                text[:, 1:].flatten()[batch.word_places],
                reduction="sum",
                label_smoothing=self.job.train.label_smoothing,
            )
        }
        total = losses["caption"]
        if self.contrast is not None:
            present = encoded.present[..., None]
            losses["contrastive"] = self.contrast((video * present).sum(1) / present.sum(1), batch)
            total = total + self.job.train.contrastive_weight * losses["contrastive"]
        if encoded.verb_logits is not None:
            losses["action"] = action_loss(encoded.verb_logits, batch.verb_labels).sum()
            total = total + (self.job.action_weight or 0) * losses["action"]
        return {
            name: loss / batch.share.total for name, loss in (losses | {"total": total}).items()
        }


class Contrast(nn.Module):
    """InfoNCE both ways between events and their sentences, over the events of all processes."""

    def __init__(self, width: int, sentence_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, sentence_width)
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    @in_float32
    def forward(self, pooled: Tensor, batch: ParagraphBatch) -> Tensor:
        mine = F.normalize(self.project(pooled))
        events = batch.share.gather_into(mine, len(batch.sentences), batch.first_event)
        logits = self.log_scale.exp().clamp_max(100) * events @ F.normalize(batch.sentences).T
        both_ways = (logits.log_softmax(0) + logits.log_softmax(1)).diagonal().sum()
        return -both_ways / 2 / batch.share.processes  # every process computes all of it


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


class ParagraphTrainer(BaseTrainer[ParagraphNetwork]):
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


def fit_paragraphs(
    name: str,
    trainer: ParagraphTrainer,
    resume_file: Path | None = None,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> tuple[ParagraphModel, History]:
    """The model of the best validation CIDEr, and each epoch's losses."""
    corpus, features = trainer.corpus, trainer.features
    config = ParagraphConfig(
        architecture=trainer.network.architecture,
        features=features.recipes,
        words=corpus.words,
        verbs=corpus.verbs,
        seed=trainer.seed,
    )
    references = [list(map(as_reference, video.references)) for video in corpus.val.values()]

    def caption(network: ParagraphNetwork, names: Sequence[str]) -> list[str]:
        videos = {name: corpus.val[name] for name in names}
        return list(map(" ".join, ParagraphModel(config, network).write(videos, features)))

    def score(paragraphs: list[str]) -> float:
        return float(cider_by_clip(paragraphs, references).mean())

    validation = Validation(list(corpus.val), caption, score)
    history = train(trainer, validation, resume_file, name, on_epoch)
    return ParagraphModel(config, trainer.network), history


def train_paragraph_network(
    space: Workspace,
    name: str,
    accelerator: Accelerator,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> History:
    """The step `paragraph_network`, on every worker."""
    announce_training(accelerator)
    job = ParagraphJob.load(space.settings(f"models/{name}"))
    corpus, features = ParagraphCorpus.load(space.corpus), Features.load(space.features)
    words = Features.load(space.word_vectors).streams.get("vectors")
    trainer = ParagraphTrainer(job, corpus, features, accelerator, words.vectors if words else None)
    inputs = [space.corpus, space.features, space.word_vectors]
    with resuming(space.resume_folder(name), job, inputs, accelerator) as resume_file:
        model, history = fit_paragraphs(name, trainer, resume_file, on_epoch)
        if accelerator.is_main_process:
            model.save(space.models / name)
    return history

"""A network, its optimiser, and one step of training through Accelerate."""

from collections.abc import Iterator

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from alsonet.common.errors import InputError
from alsonet.model.network import Network
from alsonet.model.settings import Architecture
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.training.batches import TrainingSet
from alsonet.training.distributed import Share
from alsonet.training.objective import Objective
from alsonet.training.settings import Job


def build_network(job: Job, corpus: Corpus, features: Features, teacher: Network | None) -> Network:
    """Seeded starting weights: the teacher's, where it has the same part."""
    action_streams: tuple[str, ...] = ()
    if "action" in job.objective.weights:
        seen = job.objective.action_input
        action_streams = tuple(sorted(features.widths)) if seen == "both" else (seen,)
        if not corpus.verbs:
            raise InputError("params.yaml: the verb list is empty; lower corpus.min_verb_clips")
    torch.manual_seed(job.seed)
    network = Network(
        Architecture(
            network=job.network,
            streams=features.widths,
            vocabulary_size=len(corpus.vocabulary),
            verb_count=len(corpus.verbs),
            min_length=corpus.min_length,
            max_length=corpus.max_length,
            autoregressive=job.autoregressive,
            action_streams=action_streams,
            category_count=features.category_count,
        )
    )
    if teacher is not None:
        network.start_from(teacher)
    if network.action_predictor is not None:
        counts = torch.tensor(corpus.verb_clip_counts())
        network.action_predictor.start_from_frequencies(counts, len(corpus.train))
    return network


class Trainer:
    def __init__(
        self,
        job: Job,
        corpus: Corpus,
        features: Features,
        accelerator: Accelerator,
        teacher: Network | None = None,
    ) -> None:
        self.job, self.accelerator = job, accelerator
        self.data = TrainingSet(corpus, features, job)
        self.objective = Objective(build_network(job, corpus, features, teacher), job.objective)
        if accelerator.num_processes > 1 and accelerator.device.type == "cuda":
            nn.SyncBatchNorm.convert_sync_batchnorm(self.objective)  # type: ignore[no-untyped-call]
        self.network = self.objective.to(accelerator.device).network
        optimizer = torch.optim.Adam(
            self.objective.parameters(), weight_decay=job.train.weight_decay, fused=True
        )
        self.model, self.optimizer = accelerator.prepare(self.objective, optimizer)

    def share(self, total: int) -> Share:
        return Share(total, self.accelerator.process_index, self.accelerator.num_processes)

    def plan(self, epoch: int) -> list[np.ndarray]:
        return self.data.epoch_plan(epoch, self.accelerator.num_processes)

    def run_epoch(self, epoch: int) -> Iterator[dict[str, Tensor]]:
        """Take each step and yield its losses, which stay on the device.

        Dropout is seeded here, so a resumed run needs no saved random state.
        """
        entropy = [self.job.seed, epoch, self.accelerator.process_index]
        torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        for group in self.optimizer.param_groups:
            group["lr"] = self.job.train.learning_rate_at(epoch)
        for step, captions in enumerate(self.plan(epoch)):
            losses = self.compute_gradients(captions, epoch, step)
            self.accelerator.clip_grad_value_(self.model.parameters(), self.job.train.gradient_clip)
            self.optimizer.step()
            yield losses

    def compute_gradients(self, captions: np.ndarray, epoch: int, step: int) -> dict[str, Tensor]:
        share = self.share(len(captions))
        self.optimizer.zero_grad()
        losses = self.model(self.data.batch(captions, epoch, step, share, self.accelerator.device))
        # The shares add up to the whole loss, but the processes' gradients are averaged.
        self.accelerator.backward(losses["total"] * share.processes)
        return {name: value.detach() for name, value in losses.items()}

"""ALSO-Net's training recipe, and the captions that choose its epoch."""

from collections.abc import Sequence

import numpy as np
import torch
from accelerate import Accelerator

from alsonet.common.errors import InputError
from alsonet.decoding.beam import beam_search
from alsonet.decoding.networks import passes_of
from alsonet.decoding.npd import npd
from alsonet.decoding.passes import Clips
from alsonet.model.network import Network
from alsonet.model.settings import SHAPE, Architecture
from alsonet.store.corpus import Corpus, Vocabulary
from alsonet.store.features import Features
from alsonet.training.batches import Batch, TrainingSet
from alsonet.training.distributed import Share, share_batch_norms
from alsonet.training.loop import BaseTrainer
from alsonet.training.objective import Objective
from alsonet.training.settings import Job

# The decoders' defaults. They stand here so that no setting of `decode` trains a model again.
BEAM_SIZE, CANDIDATES, ALPHA = 5, 6, 1.0


def build_network(
    job: Job,
    corpus: Corpus,
    features: Features,
    teacher: Network | None,
    start: Network | None = None,
) -> Network:
    """Seeded starting weights: those of `start`, or else the teacher's, where it has the part."""
    settings = job.network
    if start is not None:
        settings = settings.model_copy(update=start.architecture.network.model_dump(include=SHAPE))
    action_streams: tuple[str, ...] = ()
    if "action" in job.objective.weights:
        seen = job.objective.action_input
        action_streams = tuple(sorted(features.widths)) if seen == "both" else (seen,)
        if not corpus.verbs:
            raise InputError("the verb list is empty; lower the setting corpus.min_verb_clips")
    torch.manual_seed(job.seed)
    network = Network(
        Architecture(
            network=settings,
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
    if start is not None and start.architecture.has_shape_of(network.architecture):
        network.continue_from(start)
    return network


class Trainer(BaseTrainer[Network]):
    def __init__(
        self,
        job: Job,
        corpus: Corpus,
        features: Features,
        accelerator: Accelerator,
        teacher: Network | None = None,
        start: Network | None = None,
    ) -> None:
        self.job, self.data = job, TrainingSet(corpus, features, job)
        objective = Objective(build_network(job, corpus, features, teacher, start), job.objective)
        share_batch_norms(objective, accelerator.num_processes)
        network = objective.to(accelerator.device).network
        optimizer = torch.optim.Adam(
            objective.parameters(), weight_decay=job.train.weight_decay, fused=True
        )
        super().__init__(objective, network, optimizer, accelerator, job.seed, job.train.epochs)
        self.averaged_epochs = job.train.averaged_epochs

    def plan(self, epoch: int) -> list[np.ndarray]:
        return self.data.epoch_plan(epoch, self.accelerator.num_processes)

    def batch(self, items: np.ndarray, epoch: int, step: int, share: Share) -> Batch:
        return self.data.batch(items, epoch, step, share, self.accelerator.device)

    def learning_rate(self, epoch: int, step: int) -> float:
        return self.job.train.learning_rate_at(epoch)

    def update(self, epoch: int, step: int) -> None:
        self.accelerator.clip_grad_value_(self.model.parameters(), self.job.train.gradient_clip)
        self.optimizer.step()


def caption_clips(
    network: Network,
    clips: Sequence[str],
    teacher: Network | None,
    features: Features,
    vocabulary: Vocabulary,
) -> list[str]:
    """By `npd`. Without a teacher, the network is one, and searches with a beam."""
    architecture, captions = network.architecture, []
    for streams in features.batches(clips, architecture.network.frames):
        if teacher is None:
            tokens, _ = beam_search(network, streams, BEAM_SIZE, ALPHA)
        else:
            tokens = npd(Clips(passes_of(network, teacher), streams), CANDIDATES, ALPHA)[-1].tokens
        captions += [" ".join(vocabulary.decode(each)) for each in tokens.tolist()]
    return captions

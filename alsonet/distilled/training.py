"""The training of `alsonet-distilled`: ALSO-Net, with lessons in place of people's captions."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor

from alsonet.common.files import atomic, write_text
from alsonet.common.team import announce_training
from alsonet.data.sampling import evenly_spaced
from alsonet.decoding.networks import passes_of
from alsonet.decoding.passes import Clips
from alsonet.distilled.lessons import NO_VERB, Contents, Lessons
from alsonet.distilled.network import DistilledNetwork, TopicEncoder
from alsonet.distilled.objective import LessonBatch, StudentObjective
from alsonet.distilled.paths import (
    WordOrder,
    best_path,
    rank_places,
    triples_of,
)
from alsonet.distilled.settings import StudentJob
from alsonet.evaluation.cider import mean_cider
from alsonet.evaluation.model_card import source_notes, write_model_card
from alsonet.model.config import ModelConfig, read_config
from alsonet.model.folder import TrainedModel, load_network
from alsonet.model.network import Network
from alsonet.model.packing import Packed, group_by_owner, pack, to_device
from alsonet.model.settings import Architecture, Distilled, NetworkSettings
from alsonet.store.corpus import PAD, VIS, Corpus, Vocabulary
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_folder import LEARNED, SKIPPED, VALIDATION, WEIGHTS, ValidationScore
from alsonet.store.workspace import StartingPoint, Workspace, lessons_of
from alsonet.training.distributed import Share, share_batch_norms
from alsonet.training.loop import BaseTrainer, History, Validation, resuming, train

WARM_UP = 0.05  # of the steps; the learning rate then falls evenly to 0
TOPIC_PACE = 10  # times the learning rate, because an input teaches only a few topics
GRADIENT_NORM = 5.0
CLUSTERING_ROUNDS = 4

MAX_VALIDATION_CLIPS = 500


def build_student(
    job: StudentJob, lessons: Lessons, start: Network | None = None
) -> DistilledNetwork:
    """Seeded starting weights; or those of `start`, if that is a distilled model of this shape."""
    contents, language = lessons.contents, lessons.language
    has_actions = "action" in job.objective.weights and bool(contents.verbs)
    classes = (language.word_classes[each[each != PAD]].tolist() for each in language.sentences)
    class_triples = sorted({triple for each in classes for triple in triples_of(each)})
    architecture = Architecture(
        network=NetworkSettings(**job.student.network.model_dump()),
        streams=contents.streams,
        vocabulary_size=len(Vocabulary(contents.words)),
        verb_count=len(contents.verbs),
        min_length=1,
        max_length=language.sentences.shape[1],
        action_streams=tuple(contents.streams) if has_actions else (),
        distilled=Distilled(
            topics=job.student.topics,
            word_triples=len(language.word_triples),
            class_triples=len(class_triples),
        ),
    )
    torch.manual_seed(job.seed)
    network = DistilledNetwork(architecture)
    centres = torch.split(torch.from_numpy(lessons.inputs.centre), list(contents.streams.values()))
    for encoder, centre in zip(network.encoders.values(), centres, strict=True):
        assert isinstance(encoder, TopicEncoder)
        encoder.centre.copy_(centre)
        if encoder.has_topics:
            subjects = torch.from_numpy(language.subjects).float()
            encoder.start_from_topics(cluster_centres(subjects, job.student.topics))
    if network.action_predictor is not None:
        counts = torch.from_numpy(language.has_verb.sum(0))
        network.action_predictor.start_from_frequencies(counts, len(language.sentences))
    if start is not None and start.architecture.has_shape_of(architecture):
        network.continue_from(start)
    network.word_triples.copy_(torch.from_numpy(language.word_triples))
    network.class_triples.copy_(torch.tensor(class_triples))
    network.word_classes.copy_(torch.from_numpy(language.word_classes))
    return network


def cluster_centres(directions: Tensor, count: int) -> Tensor:
    """By k-means on the sphere. If there are too few directions, they are repeated."""
    centres = directions[torch.randperm(len(directions))[:count]]
    for _ in range(CLUSTERING_ROUNDS):
        nearest = (directions @ centres.T).argmax(1)
        centres = F.normalize((1e-3 * centres).index_add(0, nearest, directions))
    return centres[torch.arange(count) % len(centres)]


class StudentTrainer(BaseTrainer[DistilledNetwork]):
    averaged_epochs = 1  # the last weights, for which the learning rate has fallen to nothing

    def __init__(
        self,
        job: StudentJob,
        lessons: Lessons,
        accelerator: Accelerator,
        start: Network | None = None,
    ) -> None:
        self.settings, self.lessons = job.student, lessons
        network, weights = build_student(job, lessons, start), dict(job.objective.weights)
        if network.action_predictor is None:
            weights.pop("action", None)
        objective = StudentObjective(network, job.objective.model_copy(update={"weights": weights}))
        share_batch_norms(network, accelerator.num_processes)
        named = dict(objective.to(accelerator.device).named_parameters())
        topics = [named.pop(name) for name in list(named) if ".topic_" in name]
        groups: list[dict[str, Any]] = [
            {"params": list(named.values())},
            {"params": topics, "pace": TOPIC_PACE},
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        super().__init__(objective, network, optimizer, accelerator, job.seed, job.student.epochs)

    def plan(self, epoch: int) -> list[np.ndarray]:
        """An epoch is a fixed number of steps. It goes on in the shuffled inputs, and wraps."""
        settings, inputs = self.settings, len(self.lessons.answers.choices)
        inputs = inputs if settings.mixtures else self.lessons.contents.real_clips
        size = settings.epoch_steps * settings.batch_size
        order = np.random.default_rng(self.seed).permutation(inputs)
        if self.network.action_predictor is None:  # nothing would tell it the chosen verb
            order = order[self.lessons.answers.chosen_verbs[order] == NO_VERB]
        return np.split(order[(epoch * size + np.arange(size)) % len(order)], settings.epoch_steps)

    def batch(self, items: np.ndarray, epoch: int, step: int, share: Share) -> LessonBatch:
        answers, language = self.lessons.answers, self.lessons.language
        mine, best, device = items[share.part], answers.choices[items, 0], self.accelerator.device
        choices, agreements = answers.choices[mine], answers.agreements[mine].astype(np.float32)
        # In float32, NumPy's sums would differ in the last bit from one CPU to another.
        shares = shares_of(agreements.astype(np.float64), self.settings.softness)
        tokens, places = language.sentences[choices].astype(np.int64), language.sentences.shape[1]
        has_visual, is_visual = language.is_visual[best].any(-1), language.is_visual[choices[:, 0]]
        visual_captions, visual_positions = np.nonzero(is_visual)
        is_length = language.lengths[choices][..., None] == 1 + np.arange(places)
        chosen = answers.chosen_verbs[mine, None]
        arrays = {
            "targets": tokens[:, 0].ravel(),
            "in_template": np.ones(len(mine) * places, bool),
            "length_histograms": (shares[:, None] @ is_length)[:, 0].astype(np.float32),
            "verb_labels": (shares[:, None] @ language.has_verb[choices])[:, 0].astype(np.float32),
            "visual_queries": np.flatnonzero(is_visual),
            "visual_positions": visual_positions,
            "visual_slots": group_by_owner(visual_captions, len(mine), len(visual_captions))[0],
            "has_visual": has_visual[share.part],
            "negatives": (best[:, None] != best) & has_visual[:, None] & has_visual,
            "raised_verbs": (chosen == np.arange(language.has_verb.shape[1])) & (chosen != NO_VERB),
            "choices": tokens,
            "shares": shares.astype(np.float32),
            "earned": answers.earned[mine].astype(np.float32),
            "agreements": agreements[:, 0].copy(),
        }
        features = self.lessons.inputs.take(mine, self.lessons.contents.streams)
        return LessonBatch(
            share=share,
            features={name: to_device(each, device) for name, each in features.items()},
            packed=empty_places(len(mine), places, self.settings.network.layers, device),
            **{name: to_device(array, device) for name, array in arrays.items()},
        )

    def learning_rate(self, epoch: int, step: int) -> float:
        steps = self.epochs * self.settings.epoch_steps
        done = (epoch * self.settings.epoch_steps + step + 0.5) / steps
        return self.settings.learning_rate * min(1, done / WARM_UP) * (1 - done)

    def update(self, epoch: int, step: int) -> None:
        self.accelerator.clip_grad_norm_(self.model.parameters(), GRADIENT_NORM)
        self.optimizer.step()


def shares_of(agreements: np.ndarray, softness: float) -> np.ndarray:
    """A softmax, whose temperature is `softness` times the best agreement. The best come first."""
    if not softness:
        return np.repeat(np.eye(1, agreements.shape[1], dtype=np.float32), len(agreements), 0)
    best = agreements[:, :1]
    weights = np.exp((agreements - best) / (softness * np.maximum(best, 1)))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def train_student(
    space: Workspace,
    name: str,
    accelerator: Accelerator,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> History:
    """The step `distil`, on every worker. A job that the data cannot serve is skipped."""
    job = StudentJob.load(space.settings(f"models/{name}"))
    lessons_folder, folder = space.lessons(lessons_of(name)), space.models / name
    announce_training(accelerator)
    if reason := _reason_to_skip(job, lessons_folder):
        if accelerator.is_main_process:
            with atomic(folder) as scratch:
                write_text(scratch / SKIPPED, reason)
            print(f"{name}: skipped, {reason}")
        return []
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    lessons, start = Lessons.load(lessons_folder), StartingPoint.load(space.start).folder
    earlier = None
    if start and (shape := read_config(start).architecture).distilled:
        earlier = load_network(DistilledNetwork, shape, start / WEIGHTS, accelerator.device)
    inputs = [lessons_folder, space.corpus, space.features]
    with resuming(space.resume_folder(name), job, inputs, accelerator) as resume_file:
        model, history, score = fit_student(
            name, job, lessons, corpus, features, accelerator, resume_file, on_epoch, earlier
        )
        if accelerator.is_main_process:
            contents = lessons.contents
            with atomic(folder) as scratch:
                model.save(scratch)
                Learned.of([*contents.learned, *contents.uncaptioned]).save(scratch / LEARNED)
                if score:
                    score.save(scratch / VALIDATION)
                write_model_card(scratch, f"{space.name}/{name}", corpus, _data_notes(contents))
    return history


def fit_student(
    name: str,
    job: StudentJob,
    lessons: Lessons,
    corpus: Corpus,
    features: Features,
    accelerator: Accelerator,
    resume_file: Path | None = None,
    on_epoch: Callable[[History], object] = lambda _: None,
    start: Network | None = None,
) -> tuple[TrainedModel, History, ValidationScore | None]:
    """As `networks.fit`. The validation clips choose nothing, and only scale `expected_cider`."""
    contents, clips = lessons.contents, evenly_spaced(list(corpus.val), MAX_VALIDATION_CLIPS)
    references = [corpus.val[clip].references for clip in clips]
    validation = Validation[DistilledNetwork](
        clips,
        partial(caption_by_paths, features=features, vocabulary=Vocabulary(contents.words)),
        lambda captions: mean_cider(captions, references) if clips else 0,
    )
    trainer = StudentTrainer(job, lessons, accelerator, start)
    history, network = train(trainer, validation, resume_file, name, on_epoch), trainer.network
    score = None
    if corpus.can_validate and not features.is_from_text:
        cider = history[-1]["validation_cider"]
        score = ValidationScore(cider=cider, clips=len(clips), decoding="`path`", chose_epoch=False)
        if cider and (expected := sum(expected_ciders(network.eval(), clips, features))):
            for weight in network.cider_predictor.parameters():
                weight.data *= cider * len(clips) / expected
    config = ModelConfig(
        architecture=network.architecture,
        teacher_architecture=None,
        features={stream: features.recipes[stream] for stream in contents.streams},
        decode={},
        words=contents.words,
        verbs=contents.verbs,
        verb_forms=contents.verb_forms,
        extra_clips=contents.extra_clips,
    )
    return TrainedModel(config, network, network), history, score


@lru_cache(maxsize=16)
def empty_places(clips: int, places: int, layers: int, device: torch.device) -> Packed[Tensor]:
    """What the one pass reads, which is the same for any clips and any length of caption."""
    tokens = np.full((clips, 1, places), VIS)
    return pack(tokens, tokens == VIS, layers, device)


def caption_by_paths(
    network: DistilledNetwork, clips: Sequence[str], features: Features, vocabulary: Vocabulary
) -> list[str]:
    order, batches = WordOrder.of(network.state_dict()), _batches(network, clips, features)
    paths = (best_path(ranking, order) for batch in batches for ranking in rank_places(batch))
    return [" ".join(vocabulary.decode(path)) for path in paths]


def expected_ciders(network: Network, clips: Sequence[str], features: Features) -> list[float]:
    batches = _batches(network, clips, features)
    return [cider for batch in batches for (cider,) in batch.encoded.expected_ciders.tolist()]


def _batches(network: Network, clips: Sequence[str], features: Features) -> Iterator[Clips]:
    for batch in features.batches(clips, network.architecture.network.frames):
        yield Clips(passes_of(network, network), batch)


def _reason_to_skip(job: StudentJob, lessons: Path) -> str | None:
    if (lessons / SKIPPED).exists():
        return (lessons / SKIPPED).read_text()
    if not job.student.mixtures and not Contents.of_folder(lessons).real_clips:
        return "the dataset has no video, so every input is a mixture"
    return None


def _data_notes(contents: Contents) -> list[str]:
    notes = [
        "It learned what `alsonet-plus` would say. Its files hold no caption, only weights, words"
        " and word triples that several clips' captions share. But it writes training"
        " captions word for word, so anyone who has it can draw many of them out."
    ]
    if count := contents.extra_clips:
        notes.append(f"That model also had the captions of {count:,} more clips, with no video.")
    if count := len(contents.uncaptioned):
        notes.append(f"It also saw {count:,} video(s) that have no caption.")
    return notes + source_notes(contents.sources)

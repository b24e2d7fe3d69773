"""Short trainings of every kind on random data, and what `check_gpus` compares of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor

from alsonet.common.records import Record
from alsonet.common.team import start_accelerator
from alsonet.common.workers import RuntimeSettings
from alsonet.data.synthetic import DataShape, synthetic_dataset
from alsonet.distilled.lessons import NO_VERB, Answers, Contents, Inputs, Language, Lessons
from alsonet.distilled.settings import StudentJob, StudentNetwork, StudentSettings, student_weights
from alsonet.distilled.training import StudentTrainer, caption_by_paths
from alsonet.model.network import Network
from alsonet.model.settings import NetworkSettings
from alsonet.paragraph.batches import gather_events
from alsonet.paragraph.corpus import EventText, ParagraphCorpus, VideoText
from alsonet.paragraph.network import ParagraphNetwork
from alsonet.paragraph.settings import (
    ParagraphJob,
    ParagraphNetworkSettings,
    ParagraphTrainSettings,
)
from alsonet.paragraph.training import ParagraphTrainer
from alsonet.store.corpus import FIRST_WORD, PAD, Corpus
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe
from alsonet.training.loop import BaseTrainer, History, Validation, train, validation_captions
from alsonet.training.settings import (
    TEACHER_OBJECTIVE,
    Job,
    ObjectiveSettings,
    TrainSettings,
    paper_weights,
)
from alsonet.training.trainer import Trainer, caption_clips

SHAPE = DataShape(
    streams={"appearance": 48, "motion": 21},
    vocabulary=200,
    verbs=20,
    clips=15,
    captions_per_clip=5,
    held_out_clips=7,
)
SAFE_LOSS_SCALE = 64.0  # fp16 training starts higher, and skips steps until nothing overflows
ALSONET = paper_weights(0.8, 1, 1)

SNIPPETS, WORDS, EVENT_COUNTS = 10, 20, (3, 1, 4, 2, 1)
STREAMS = ("appearance", "motion", "agents", "scene_words", "sentences")


@dataclass(frozen=True)
class Trial:
    trainer: BaseTrainer[Any]
    validation: Validation[Any]
    batches: list[np.ndarray]  # whose gradients are compared


def clip_trial(
    objective: ObjectiveSettings, accelerator: Accelerator, epochs: int, dropout: float
) -> Trial:
    corpus, features = synthetic_dataset(SHAPE)
    for clip in list(corpus.train.values())[:2]:
        for positions in clip.visual:
            positions.clear()
    job = Job(
        autoregressive=objective is TEACHER_OBJECTIVE,
        network=NetworkSettings(width=32, feed_forward=64, heads=2, dropout=dropout, frames=3),
        objective=objective,
        train=TrainSettings(epochs=epochs, min_epoch_steps=6, learning_rate=0.003),
    )

    def caption(network: Network, clips: Sequence[str]) -> list[str]:
        teacher = None if job.autoregressive else network
        return caption_clips(network, clips, teacher, features, corpus.vocabulary)

    trainer = Trainer(job, corpus, features, accelerator)
    # A full batch, an uneven one, and one whose first half has no visual word.
    batches = [*trainer.plan(0)[:2], np.arange(20)]
    return Trial(trainer, Validation(list(corpus.val), caption, len), batches)


def distilled_trial(accelerator: Accelerator, epochs: int, dropout: float) -> Trial:
    corpus, features = synthetic_dataset(SHAPE)
    network = StudentNetwork(width=32, feed_forward=64, heads=2, dropout=dropout)
    settings = StudentSettings(
        network=network, topics=8, epochs=epochs, epoch_steps=6, batch_size=32
    )
    weights = student_weights(ALSONET, settings.true_score)
    job = StudentJob(student=settings, objective=ObjectiveSettings(weights=weights))
    trainer = StudentTrainer(job, synthetic_lessons(corpus, features, 3, 64), accelerator)
    caption = partial(caption_by_paths, features=features, vocabulary=corpus.vocabulary)
    batches = [trainer.plan(0)[0], np.arange(21)]
    return Trial(trainer, Validation(list(corpus.val), caption, len), batches)


def paragraph_trial(accelerator: Accelerator, epochs: int, dropout: float) -> Trial:
    corpus, features = random_paragraphs(event_counts=(3, 1, 4, 2, 1, 2))
    sizes = ParagraphNetworkSettings(
        width=32, heads=2, layers=2, video_slots=6, text_slots=7, dropout=dropout
    )
    settings = ParagraphTrainSettings(
        epochs=epochs, patience=epochs, batch_size=3, learning_rate=0.003
    )
    job = ParagraphJob(seed=0, action_weight=1.0, network=sizes, train=settings)

    def caption(network: ParagraphNetwork, names: Sequence[str]) -> list[str]:
        alone = (gather_events({n: corpus.val[n]}, features, sizes, network.device) for n in names)
        return [str(network.write(events).tolist()) for events in alone]

    # The first process's share has no agent and no memory.
    batches = [np.array([1, 4, 0, 2, 3])] * 2
    trainer = ParagraphTrainer(job, corpus, features, accelerator)
    return Trial(trainer, Validation(list(corpus.val)[1::2], caption, len), batches)


def _only(*losses: str) -> ObjectiveSettings:
    return ObjectiveSettings(weights={name: ALSONET[name] for name in losses})


KINDS: dict[str, Callable[[Accelerator, int, float], Trial]] = {
    "teacher": partial(clip_trial, TEACHER_OBJECTIVE),
    "nacf": partial(clip_trial, _only("length", "caption", "template")),
    "alsonet": partial(clip_trial, _only(*ALSONET)),
    "pairwise": partial(clip_trial, ObjectiveSettings(weights=ALSONET, inter_loss="pairwise")),
    "distilled": distilled_trial,
    "paragraph": paragraph_trial,
}


class Trials(Record):
    report: Path
    runtime: RuntimeSettings
    epochs: int = 2


def observe(trials: Trials, accelerator: Accelerator) -> None:
    """On every worker; the first saves what it saw."""
    report, runtime, epochs = trials.report, trials.runtime, trials.epochs
    seen: dict[str, Any] = {
        "devices": gather_object([str(accelerator.device).replace("cpu:0", "cpu")])
    }
    for kind, build in KINDS.items():
        # Each trial has its own Accelerator, which holds its optimiser and its loss scale.
        def fresh(dropout: float = 0.1, build: Any = build) -> Any:
            return build(start_accelerator(runtime), epochs, dropout)

        steady, unbroken, resumed, resume_file = fresh(0), fresh(), fresh(), report.with_name(kind)
        history = train(unbroken.trainer, unbroken.validation, name=kind)
        with suppress(Interrupted):
            _train_half(fresh(), resume_file)
        seen[kind] = {
            "predictions": len(validation_captions(steady.trainer, steady.validation)),
            "clips": len(steady.validation.clips),
            "gradients": _gradients(steady),
            "history": history,
            "resumed": train(resumed.trainer, resumed.validation, resume_file, kind),
            "checksums": gather_object([_checksum(unbroken)]),
        }
    if accelerator.is_main_process:
        torch.save(seen, report)


class Interrupted(Exception):
    pass


def _train_half(trial: Trial, resume_file: Path) -> History:
    """Every process stops at the start of the same epoch."""
    trainer, run_epoch = trial.trainer, trial.trainer.run_epoch

    def run_or_stop(epoch: int) -> Iterator[dict[str, Tensor]]:
        if epoch == trainer.epochs // 2:
            raise Interrupted
        return run_epoch(epoch)

    trainer.run_epoch = run_or_stop  # type: ignore[method-assign]
    return train(trainer, trial.validation, resume_file, f"{resume_file.name}, to be interrupted")


def _gradients(trial: Trial) -> dict[str, Tensor]:
    """In training mode, so that batch norm takes part."""
    trainer, scale, gradients = trial.trainer, 1.0, {}
    if (scaler := trainer.accelerator.scaler) is not None:
        scaler.load_state_dict(scaler.state_dict() | {"scale": (scale := SAFE_LOSS_SCALE)})
    trainer.model.train()
    for step, items in enumerate(trial.batches):
        trainer.compute_gradients(items, 0, step)
        for name, weight in trainer.objective.named_parameters():
            if weight.grad is not None:
                gradients[f"{step} {name}"] = weight.grad.cpu() / scale
    return gradients


def _checksum(trial: Trial) -> float:
    weights = trial.trainer.objective.state_dict().values()
    return sum(float(weight.double().sum()) for weight in weights)


def random_paragraphs(
    seed: int = 0, streams: Sequence[str] = STREAMS, event_counts: Sequence[int] = EVENT_COUNTS
) -> tuple[ParagraphCorpus, Features]:
    rng = np.random.default_rng(seed)

    def event(number: int, count: int) -> EventText:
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
        for n, count in enumerate(event_counts)
    }
    rows: dict[str, Callable[[int], np.ndarray]] = {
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
        {stream: Stream.of(list(map(rows[stream], event_counts))) for stream in streams},
        dict.fromkeys(streams, Recipe(backbone=None, rows=SNIPPETS)),
    )
    words, verbs = [f"w{n}" for n in range(WORDS)], ["a", "b", "c"]
    corpus = ParagraphCorpus(
        words=words, word_counts=[9] * WORDS, verbs=verbs, train=videos, val=videos, test={}
    )
    return corpus, features


def synthetic_lessons(corpus: Corpus, features: Features, frames: int, count: int) -> Lessons:
    """Each input mixes two training clips, and its choices are random training captions."""
    rng, clips, choices = np.random.default_rng(0), corpus.train.values(), (count, 4)
    captions = [caption for clip in clips for caption in clip.captions]
    visual = [positions for clip in clips for positions in clip.visual]
    places = range(max(map(len, captions)))
    streams = dict(sorted(features.widths.items()))
    taken = features.take(list(corpus.train), frames)
    sources = np.concatenate([taken[stream] for stream in streams], axis=-1)
    contents = Contents(
        words=corpus.words,
        verbs=corpus.verbs,
        verb_forms={},
        streams=streams,
        real_clips=len(clips),
        extra_clips=0,
        uncaptioned=[],
        learned=[],
    )
    parts, amounts = rng.integers(len(clips), size=(count, 2)), rng.random((count, 2), np.float32)
    answers = Answers(
        choices=rng.integers(len(captions), size=choices),
        agreements=-np.sort(-rng.uniform(50, 55, choices)),
        earned=rng.uniform(0, 100, choices),
        chosen_verbs=rng.integers(NO_VERB, len(corpus.verbs), count),
    )
    language = Language(
        sentences=np.array([[*own, *[PAD] * (len(places) - len(own))] for own in captions]),
        is_visual=np.array([[place in own for place in places] for own in visual]),
        has_verb=rng.random((len(captions), len(corpus.verbs))) < 0.1,
        word_triples=np.array([own[:3] for own in captions]),
        word_classes=np.arange(len(corpus.vocabulary)).clip(max=FIRST_WORD + 9),
        subjects=taken[min(streams)][:, 0],
    )
    centre = np.zeros(sources.shape[-1], np.float32)
    return Lessons(contents, Inputs(sources, centre, parts, amounts), answers, language)

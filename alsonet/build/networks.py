"""Train one model of a dataset, validating on CIDEr."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from accelerate import Accelerator

from alsonet.common.errors import InputError
from alsonet.common.files import atomic, write_text
from alsonet.common.team import announce_training
from alsonet.evaluation.cider import mean_cider
from alsonet.model.config import ModelConfig, read_config
from alsonet.model.folder import TrainedModel
from alsonet.model.network import Network
from alsonet.model.weights import save_weights
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.model_folder import (
    CONFIG,
    LEARNED,
    SKIPPED,
    TEACHER_WEIGHTS,
    VALIDATION,
    WEIGHTS,
    ValidationScore,
)
from alsonet.store.workspace import TEACHER, StartingPoint, Workspace
from alsonet.training.loop import History, Validation, resuming, train, validation_captions
from alsonet.training.settings import Job
from alsonet.training.trainer import Trainer, caption_clips


def train_network(
    space: Workspace,
    name: str,
    accelerator: Accelerator,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> History:
    """The step `network`, on every worker. A job that the data cannot serve is skipped."""
    job = Job.load(space.settings(f"models/{name}"))
    announce_training(accelerator)
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    if (stream := job.objective.action_input) not in ("both", *features.streams):
        if accelerator.is_main_process:
            write_text(space.weights(name) / SKIPPED, f"the dataset has no {stream} stream")
            print(f"{name}: skipped, the dataset has no {stream} stream")
        return []
    inputs, teacher = [space.corpus, space.features], None
    if not (job.autoregressive or job.own_teacher):
        inputs.append(space.weights(TEACHER))
        teacher = TrainedModel.load(space.weights(TEACHER), accelerator.device).network
    folder = StartingPoint.load(space.start).folder if corpus.started_from else None
    start = _starting_model(folder, job, features, accelerator.device) if folder else None
    with resuming(space.resume_folder(name), job, inputs, accelerator) as resume_file:
        if job.own_teacher:
            own = f"{name}'s teacher", job.own_teacher, corpus, features, None, accelerator
            teacher = fit(*own, resume_file.with_suffix(".teacher"), start=start)[0].network.eval()
        model, history, score = fit(
            name, job, corpus, features, teacher, accelerator, resume_file, on_epoch, start
        )
        if accelerator.is_main_process:
            with atomic(space.weights(name)) as scratch:
                model.config.save(scratch / CONFIG)
                save_weights(model.network, scratch / WEIGHTS)
                if job.own_teacher:
                    save_weights(model.teacher, scratch / TEACHER_WEIGHTS)
                Learned(prints=corpus.learned).save(scratch / LEARNED)
                if score:
                    score.save(scratch / VALIDATION)
    return history


def _starting_model(
    folder: Path, job: Job, features: Features, device: torch.device
) -> TrainedModel | None:
    """None for a distilled model, whose weights serve only another such."""
    architecture = read_config(folder).architecture
    if not (widths := architecture.streams).items() <= features.widths.items():
        raise InputError(
            f"{job.train.start_from}: its streams are {widths} wide, not {features.widths}"
        )
    return None if architecture.distilled else TrainedModel.load(folder, device)


def fit(
    name: str,
    job: Job,
    corpus: Corpus,
    features: Features,
    teacher: Network | None,
    accelerator: Accelerator,
    resume_file: Path | None = None,
    on_epoch: Callable[[History], object] = lambda _: None,
    start: TrainedModel | None = None,
) -> tuple[TrainedModel, History, ValidationScore | None]:
    """The model, each epoch's losses, and the score of the weights that were kept.

    There is no score without video, where a clip's own references stand in for its frames.
    """
    references = [clip.references for clip in corpus.val.values()]

    caption = partial(
        caption_clips, teacher=teacher, features=features, vocabulary=corpus.vocabulary
    )

    def score(captions: list[str]) -> float:
        return mean_cider(captions, references) if corpus.can_validate else 0

    earlier = None if start is None else start.teacher if job.autoregressive else start.network
    trainer = Trainer(job, corpus, features, accelerator, teacher, earlier)
    validation = Validation(list(corpus.val), caption, score)
    history = train(trainer, validation, resume_file, name, on_epoch)
    cider = max(entry["validation_cider"] for entry in history)
    if trainer.averaged_epochs:  # no epoch had these weights
        cider = score(validation_captions(trainer, validation))
    measured = ValidationScore(
        cider=cider,
        clips=len(corpus.val),
        decoding=f"`{'beam' if job.autoregressive else 'npd'}` at its default settings",
        chose_epoch=not trainer.averaged_epochs,
    )
    config = ModelConfig(
        architecture=trainer.network.architecture,
        teacher_architecture=teacher.architecture if teacher else None,
        features=features.recipes,
        decode={},
        words=corpus.words,
        verbs=corpus.verbs,
        verb_forms=corpus.verb_forms,
    )
    model = TrainedModel(config, trainer.network, teacher or trainer.network)
    return model, history, measured if corpus.can_validate and not features.is_from_text else None

"""Train one model of a dataset, validating on CIDEr."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from alsonet.evaluation.cider import cider_by_clip
from alsonet.model.folder import ModelCard, TrainedModel
from alsonet.model.network import Network
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.validation_score import ValidationScore
from alsonet.text.tokens import tokenise
from alsonet.training.loop import History, Validation, train, validation_captions
from alsonet.training.settings import Job
from alsonet.training.trainer import Trainer
from alsonet.training.validation import caption_clips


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
    references = [
        [" ".join(tokenise(text)) for text in clip.references] for clip in corpus.val.values()
    ]

    caption = partial(
        caption_clips, teacher=teacher, features=features, vocabulary=corpus.vocabulary
    )

    def score(captions: list[str]) -> float:
        return float(cider_by_clip(captions, references).mean())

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
    card = ModelCard(
        architecture=trainer.network.architecture,
        teacher_architecture=teacher.architecture if teacher else None,
        features=features.recipes,
        decode={},
        words=corpus.words,
        verbs=corpus.verbs,
        verb_forms=corpus.verb_forms,
    )
    model = TrainedModel(card, trainer.network, teacher or trainer.network)
    return model, history, None if features.is_from_text else measured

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
from alsonet.text.tokens import tokenise
from alsonet.training.loop import History, Validation, train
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
) -> tuple[TrainedModel, History]:
    """The model, and each epoch's losses."""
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
    card = ModelCard(
        architecture=trainer.network.architecture,
        teacher_architecture=teacher.architecture if teacher else None,
        features=features.recipes,
        decode={},
        words=corpus.words,
        verbs=corpus.verbs,
        verb_forms=corpus.verb_forms,
    )
    return TrainedModel(card, trainer.network, teacher or trainer.network), history

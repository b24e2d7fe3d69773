"""Train one paragraph captioner, validating on CIDEr."""

from collections.abc import Callable, Sequence
from pathlib import Path

from alsonet.evaluation.cider import cider_by_clip
from alsonet.paragraph.model.folder import ParagraphCard, ParagraphModel
from alsonet.paragraph.model.network import ParagraphNetwork
from alsonet.paragraph.text import as_reference
from alsonet.paragraph.training.trainer import ParagraphTrainer
from alsonet.training.loop import History, Validation, train


def fit_paragraphs(
    name: str,
    trainer: ParagraphTrainer,
    resume_file: Path | None = None,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> tuple[ParagraphModel, History]:
    """The model of the best validation CIDEr, and each epoch's losses."""
    corpus, features = trainer.corpus, trainer.features
    card = ParagraphCard(
        architecture=trainer.network.architecture,
        features=features.recipes,
        words=corpus.words,
        verbs=corpus.verbs,
        seed=trainer.seed,
    )
    references = [list(map(as_reference, video.references)) for video in corpus.val.values()]

    def caption(network: ParagraphNetwork, names: Sequence[str]) -> list[str]:
        videos = {name: corpus.val[name] for name in names}
        return list(map(" ".join, ParagraphModel(card, network).write(videos, features)))

    def score(paragraphs: list[str]) -> float:
        return float(cider_by_clip(paragraphs, references).mean())

    validation = Validation(list(corpus.val), caption, score)
    history = train(trainer, validation, resume_file, name, on_epoch)
    return ParagraphModel(card, trainer.network), history

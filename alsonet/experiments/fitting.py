"""Train one model of a dataset, validating on CIDEr."""

from collections.abc import Sequence
from pathlib import Path

from accelerate import Accelerator

from alsonet.decoding.generator import Generator
from alsonet.decoding.settings import DecodeSettings
from alsonet.evaluation.cider import cider_by_clip
from alsonet.model.network import Network
from alsonet.model_folder import ModelCard, TrainedModel
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.text.tokens import tokenise
from alsonet.training.loop import Validation, train
from alsonet.training.settings import Job
from alsonet.training.trainer import Trainer


def fit(
    name: str,
    job: Job,
    decode: DecodeSettings,
    corpus: Corpus,
    features: Features,
    teacher: Network | None,
    accelerator: Accelerator,
    resume_file: Path | None = None,
) -> tuple[TrainedModel, list[dict[str, float]]]:
    """The model of the best validation CIDEr, and a row of losses for each epoch."""
    vocabulary = corpus.vocabulary
    references = [
        [" ".join(tokenise(text)) for text in clip.references] for clip in corpus.val.values()
    ]

    def caption(network: Network, clips: Sequence[str]) -> list[str]:
        generator = Generator(network, teacher or network, vocabulary, decode)
        return [caption.text for caption in generator.generate_stored(features, clips)]

    def score(captions: list[str]) -> float:
        return float(cider_by_clip(captions, references).mean())

    trainer = Trainer(job, corpus, features, accelerator, teacher)
    history = train(trainer, Validation(list(corpus.val), caption, score), resume_file, name)
    card = ModelCard(
        architecture=trainer.network.architecture,
        teacher_architecture=teacher.architecture if teacher else None,
        features=features.recipes,
        decode=decode,
        words=corpus.words,
        verbs=corpus.verbs,
        verb_forms=corpus.verb_forms,
    )
    return TrainedModel(card, trainer.network, teacher or trainer.network), history

"""Train `alsonet-distilled` on its lessons, and write its folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from alsonet.building.model_card import source_notes, write_model_card
from alsonet.building.workspace import Workspace
from alsonet.common.files import atomic, write_text
from alsonet.common.thinning import evenly_spaced
from alsonet.evaluation.cider import cider_by_clip
from alsonet.model.folder import ModelCard, TrainedModel
from alsonet.model.network import Network
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.learned import Learned
from alsonet.store.lessons import Contents, Lessons
from alsonet.store.model_files import LEARNED, SKIPPED, VALIDATION, ValidationScore
from alsonet.store.starting_point import StartingPoint
from alsonet.store.vocabulary import Vocabulary
from alsonet.text.tokens import tokenise
from alsonet.training.launch import announce_training
from alsonet.training.loop import History, Validation, resuming, train
from alsonet.training.settings import StudentJob
from alsonet.training.student import StudentTrainer
from alsonet.training.validation import caption_clips, expected_ciders

MAX_VALIDATION_CLIPS = 500


def train_student(
    space: Workspace,
    name: str,
    job: StudentJob,
    lessons_folder: Path,
    folder: Path,
    accelerator: Accelerator,
    on_epoch: Callable[[History], object] = lambda _: None,
) -> History:
    """Every process calls this. A job that the data cannot serve is skipped."""
    announce_training(accelerator)
    if reason := _reason_to_skip(job, lessons_folder):
        if accelerator.is_main_process:
            with atomic(folder) as scratch:
                write_text(scratch / SKIPPED, reason)
            print(f"{name}: skipped, {reason}")
        return []
    corpus, features = Corpus.load(space.corpus), Features.load(space.features)
    lessons, start = Lessons.load(lessons_folder), StartingPoint.load(space.start).folder
    earlier = TrainedModel.load(start, accelerator.device).network if start else None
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
    references = [[" ".join(tokenise(text)) for text in corpus.val[c].references] for c in clips]
    vocabulary = Vocabulary(contents.words)
    validation = Validation[Network](
        clips,
        partial(caption_clips, teacher=None, features=features, vocabulary=vocabulary),
        lambda captions: float(cider_by_clip(captions, references).mean()) if clips else 0,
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
    card = ModelCard(
        architecture=network.architecture,
        teacher_architecture=None,
        features={stream: features.recipes[stream] for stream in contents.streams},
        decode={},
        words=contents.words,
        verbs=contents.verbs,
        verb_forms=contents.verb_forms,
        extra_clips=contents.extra_clips,
    )
    return TrainedModel(card, network, network), history, score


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
        notes.append(f"That teacher also had the captions of {count:,} more clips, with no video.")
    if count := len(contents.uncaptioned):
        notes.append(f"It also saw {count:,} video(s) that have no caption.")
    return notes + source_notes(contents.sources)

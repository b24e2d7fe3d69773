"""The files of a model folder, and where the general model's folder lies."""

from pathlib import Path

from platformdirs import user_cache_path

from alsonet.common.records import StoredRecord

CONFIG, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
NEIGHBOURS, PHRASEBOOK = "neighbours.safetensors", "phrasebook.safetensors"
README, TEXTS, LEARNED = "README.md", "texts.npz", "learned.json"  # captioning needs none
VALIDATION = "validation.json"  # the score that README.md gives
ALL_FILES = (
    CONFIG,
    WEIGHTS,
    TEACHER_WEIGHTS,
    NEIGHBOURS,
    PHRASEBOOK,
    README,
    TEXTS,
    LEARNED,
    VALIDATION,
)
SKIPPED = "skipped.txt"  # stands alone in the folder of a variant that the dataset cannot train

GENERAL = "general"
HANDFUL = 30  # with fewer clips a score is rough, and its interval too narrow


class ValidationScore(StoredRecord):
    cider: float
    clips: int
    decoding: str  # how the captions were written, as the model card says it
    chose_epoch: bool  # these clips also chose the weights, so new clips may score less


def general_folder() -> Path:
    return user_cache_path("alsonet") / "models" / GENERAL


def has_general() -> bool:
    return (general_folder() / "model.json").is_file()


def handful_note(clips: float) -> str | None:
    if clips >= HANDFUL:
        return None
    return f"The score rests on only {clips:.0f} clips, so it is rough."

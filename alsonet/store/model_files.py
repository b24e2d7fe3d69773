"""The files of a model folder."""

from alsonet.common.records import StoredRecord

CARD, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
NEIGHBOURS, PHRASEBOOK = "neighbours.safetensors", "phrasebook.safetensors"
README, TEXTS, LEARNED = "README.md", "texts.npz", "learned.json"  # captioning needs none
VALIDATION = "validation.json"  # the score that README.md gives
ALL_FILES = (
    CARD,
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


class ValidationScore(StoredRecord):
    cider: float
    clips: int
    decoding: str  # how the captions were written, as the model card says it
    chose_epoch: bool  # these clips also chose the weights, so new clips may score less

"""What a model's own weights score on the validation clips."""

from alsonet.common.records import StoredRecord


class ValidationScore(StoredRecord):
    cider: float
    clips: int
    decoding: str  # how the captions were written, as the model card says it
    chose_epoch: bool  # these clips also chose the weights, so new clips may score less

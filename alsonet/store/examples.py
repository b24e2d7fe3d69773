"""What the models did on a few test clips, for the figures and the results page."""

from alsonet.common.records import Record, StoredRecord


class Trace(Record):
    template: list[str]
    words: list[str]
    probabilities: list[float]
    attention: dict[str, list[float]]  # stream -> its share of each word's cross-attention


class Example(Record):
    clip: str
    references: list[str]
    frames: str | None  # a picture of some frames side by side, beside this file
    traces: dict[str, Trace]  # by model


class Examples(StoredRecord):
    backbones: dict[str, str]  # by stream
    clip_counts: dict[str, int]  # by split
    examples: list[Example]

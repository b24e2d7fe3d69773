"""What the models did on a few test clips, for the figures and the results page."""

from pydantic import Field

from alsonet.common.records import Record, StoredRecord


class Trace(Record):
    words: list[str]
    template: list[str] = Field(default_factory=list)
    probabilities: list[float] = Field(default_factory=list)
    attention: dict[str, list[float]] = Field(default_factory=dict)  # stream -> each word's share


class Example(Record):
    clip: str
    references: list[str]
    frames: str | None  # a picture of some frames side by side, beside this file
    traces: dict[str, Trace]  # by model


class Examples(StoredRecord):
    examples: list[Example]

"""How captions become a corpus."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from alsonet.common.records import Record


class CorpusSettings(Record):
    max_length: int = Field(default=30, ge=1, le=200)  # longer training captions are cut
    min_length: PositiveInt | None = None  # of a written caption; None: the shortest in training
    min_word_count: PositiveInt = 1
    min_verb_clips: PositiveInt = 2
    verbs: list[str] | None = None  # lemmas that replace the verb list

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if (self.min_length or 1) > self.max_length:
            raise ValueError("min_length is above max_length")
        return self

"""How captions become a corpus, and the size of the generated sample."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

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


class SampleSettings(Record):
    seed: NonNegativeInt = 0  # apart from the training seed, so that all seeds see the same clips
    train_clips: int = Field(default=280, ge=2, le=100_000)
    val_clips: int = Field(default=40, ge=2, le=100_000)
    test_clips: int = Field(default=100, ge=2, le=100_000)
    captions_per_clip: int = Field(default=8, ge=1, le=100)

"""The size of the generated dataset."""

from pydantic import Field, NonNegativeInt

from alsonet.common.records import Record


class SampleSettings(Record):
    seed: NonNegativeInt = 0  # apart from the training seed, so that all seeds see the same clips
    train_clips: int = Field(default=280, ge=2, le=100_000)
    val_clips: int = Field(default=40, ge=2, le=100_000)
    test_clips: int = Field(default=100, ge=2, le=100_000)
    captions_per_clip: int = Field(default=8, ge=1, le=100)

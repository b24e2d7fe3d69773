"""The network's settings."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from alsonet.common.records import Record
from alsonet.store.streams import CATEGORY


class NetworkSettings(Record):
    width: int = Field(default=512, ge=1, le=4096)
    feed_forward: int = Field(default=2048, ge=1, le=16384)
    heads: PositiveInt = 8
    dropout: float = Field(default=0.5, ge=0, le=0.99)
    frames: int = Field(default=8, ge=1, le=256)  # K: the rows read from each stream

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class Architecture(Record):
    """All that is needed to build one network."""

    network: NetworkSettings
    streams: dict[str, PositiveInt] = Field(min_length=1)  # name -> feature width
    vocabulary_size: PositiveInt
    verb_count: int
    min_length: PositiveInt
    max_length: PositiveInt
    autoregressive: bool = False
    action_streams: tuple[str, ...] = ()  # what the action predictor sees; empty: no predictor
    category_count: NonNegativeInt = 0

    @property
    def input_widths(self) -> dict[str, int]:
        """All that the network reads of a clip, in order."""
        category = {CATEGORY: self.category_count} if self.category_count else {}
        return dict(sorted(self.streams.items())) | category

"""The network's settings."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from alsonet.common.records import Record
from alsonet.store.recipes import CATEGORY, MAX_WIDTH

MAX_ALTERNATIVES = 5  # the words of a place that a pass can rank
MAX_TOPICS, MAX_TRIPLES = 16_384, 5_000_000
SHAPE = {"width", "feed_forward", "heads", "layers"}  # the settings that weights depend on


class NetworkSettings(Record):
    width: int = Field(default=512, ge=1, le=4096)
    feed_forward: int = Field(default=2048, ge=1, le=16384)
    heads: PositiveInt = 8
    layers: int = Field(default=1, ge=1, le=12)  # of the decoder
    dropout: float = Field(default=0.5, ge=0, le=0.99)
    frames: int = Field(default=8, ge=1, le=256)  # K: the vectors read from each stream

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class Distilled(Record):
    """The sizes of what only a distilled network has."""

    topics: int = Field(ge=0, le=MAX_TOPICS)
    word_triples: int = Field(ge=0, le=MAX_TRIPLES)
    class_triples: int = Field(ge=0, le=MAX_TRIPLES)


class Architecture(Record):
    """All that is needed to build one network."""

    network: NetworkSettings
    streams: dict[str, Annotated[int, Field(ge=1, le=MAX_WIDTH)]] = Field(min_length=1)  # widths
    vocabulary_size: PositiveInt
    verb_count: NonNegativeInt
    min_length: PositiveInt
    max_length: int = Field(ge=1, le=200)
    autoregressive: bool = False
    action_streams: tuple[str, ...] = ()  # what the action predictor sees; empty: no predictor
    category_count: int = Field(default=0, ge=0, le=MAX_WIDTH)
    distilled: Distilled | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError("min_length is above max_length")
        if not self.streams.keys() >= set(self.action_streams):
            raise ValueError("action_streams names a stream that is not in streams")
        return self

    def has_shape_of(self, other: "Architecture") -> bool:
        """Whether one can go on from the other's weights. Their words and verbs may differ."""

        def shape(each: Architecture) -> object:
            topics = each.distilled and each.distilled.topics
            return each.network.model_dump(include=SHAPE), each.autoregressive, topics

        return shape(self) == shape(other)

    @property
    def input_widths(self) -> dict[str, int]:
        """All that the network reads of a clip, in order."""
        category = {CATEGORY: self.category_count} if self.category_count else {}
        return dict(sorted(self.streams.items())) | category

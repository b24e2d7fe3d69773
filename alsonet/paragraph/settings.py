"""The paragraph captioner's settings."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from alsonet.common.records import Record
from alsonet.store.recipes import NONE, Precision

BASELINE, WITH_PREDICTOR, WITHOUT_MEMORY = MODELS = ("vltint", "vltint-ap", "vltint-no-memory")
RETRIEVAL = "event-retrieval"
ROWS = (*MODELS, RETRIEVAL)


class StreamSettings(Record):
    """Each backbone may be `none`. A stream that is on is imported if the dataset has it."""

    snippets: int = Field(default=100, ge=2, le=256)
    appearance: str = NONE  # this and `motion` make the environment
    motion: str = "MCG-NJU/videomae-base-finetuned-kinetics"
    image_size: int | None = Field(default=None, ge=16, le=1024)
    detector: str = "facebook/detr-resnet-50"
    image_text: str = "google/siglip-base-patch16-224"
    scene_words: int = Field(default=35, ge=0, le=100)
    min_scene_word_count: PositiveInt = 6
    sentence_vectors: bool = True
    precision: Precision = "float32"
    skip_unreadable: bool = False


class TextSettings(Record):
    min_word_count: PositiveInt = 2
    min_verb_events: PositiveInt = 2
    train_events: int = Field(default=6, ge=1, le=64)  # a video's first so many
    test_events: int = Field(default=16, ge=1, le=64)


class ParagraphNetworkSettings(Record):
    width: int = Field(default=768, ge=2, le=4096, multiple_of=2)
    heads: PositiveInt = 12
    layers: int = Field(default=3, ge=1, le=24)
    dropout: float = Field(default=0.1, ge=0, le=0.99)
    video_slots: int = Field(default=100, ge=4, le=258)  # with CLS and SEP
    text_slots: int = Field(default=22, ge=3, le=200)  # with <bos> and <eos>
    memory: bool = True
    select_members: bool = False

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class ParagraphTrainSettings(Record):
    epochs: PositiveInt = 50
    patience: PositiveInt = 10
    batch_size: int = Field(default=4, ge=1, le=1024)  # videos, over all processes
    learning_rate: PositiveFloat = 1e-4
    warm_up: float = Field(default=0.1, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.01
    gradient_clip: PositiveFloat = 1.0
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    contrastive_weight: NonNegativeFloat = 1.0


class ParagraphJob(Record):
    """One training."""

    seed: int = 0
    action_weight: NonNegativeFloat | None = None  # None: no predictor
    network: ParagraphNetworkSettings = ParagraphNetworkSettings()
    train: ParagraphTrainSettings = ParagraphTrainSettings()


class ParagraphSampleSettings(Record):
    seed: int = Field(default=0, ge=0)
    train_videos: int = Field(default=160, ge=2, le=100_000)
    val_videos: int = Field(default=20, ge=2, le=100_000)
    test_videos: int = Field(default=50, ge=2, le=100_000)


class ParagraphDatasetSettings(Record):
    generate: ParagraphSampleSettings | None = None
    extract: StreamSettings = StreamSettings()
    corpus: TextSettings = TextSettings()
    network: ParagraphNetworkSettings = ParagraphNetworkSettings()
    train: ParagraphTrainSettings = ParagraphTrainSettings()

"""What to train, and for how long."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from alsonet.common.records import Record
from alsonet.model.settings import NetworkSettings


class TrainSettings(Record):
    epochs: PositiveInt = 50
    teacher_epochs: PositiveInt | None = None  # None: `epochs`
    captions_per_clip: PositiveInt | None = None  # drawn afresh each epoch; None takes them all
    min_epoch_steps: int = Field(default=8, ge=1, le=100_000)  # reached by repeating captions
    batch_size: int = Field(default=64, ge=2, le=4096)  # in total, over all processes
    learning_rate: PositiveFloat = 5e-4
    learning_rate_decay: float = Field(default=0.9, gt=0, le=1)
    min_learning_rate: NonNegativeFloat = 5e-5
    weight_decay: NonNegativeFloat = 5e-4
    gradient_clip: PositiveFloat = 5.0
    min_mask_ratio: float = Field(default=0.0, ge=0, le=1)
    max_mask_ratio: float = Field(default=1.0, ge=0, le=1)
    average_last: float = Field(default=0.0, ge=0, le=1)  # a share of the epochs; 0 keeps the best
    start_from: str | None = None  # a model folder or repository

    @model_validator(mode="after")
    def _ratios_in_order(self) -> Self:
        if self.min_mask_ratio > self.max_mask_ratio:
            raise ValueError("min_mask_ratio is above max_mask_ratio")
        return self

    @property
    def averaged_epochs(self) -> int:
        return max(1, round(self.average_last * self.epochs)) if self.average_last else 0

    def for_teacher(self) -> Self:
        """Its learning rate falls as far in its own number of epochs."""
        epochs = self.teacher_epochs or self.epochs
        decay = self.learning_rate_decay ** (self.epochs / epochs)
        return self.model_copy(update={"epochs": epochs, "learning_rate_decay": decay})

    def learning_rate_at(self, epoch: int) -> float:
        floor = min(self.min_learning_rate, self.learning_rate)
        return max(floor, self.learning_rate * self.learning_rate_decay**epoch)


class Branches(Record):
    """The parts that come in more than one form. Each key starts with the name of its loss."""

    action_input: Literal["both", "appearance", "motion"] = "both"
    action_loss: Literal["cross_entropy", "printed"] = "cross_entropy"
    inter_loss: Literal["printed", "pairwise"] = "printed"


class ObjectiveSettings(Branches):
    """Eq. 22. A loss is computed, and its branch built, only if it has a weight."""

    weights: dict[str, NonNegativeFloat]


class Job(Record):
    """One training."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    autoregressive: bool = False
    network: NetworkSettings = NetworkSettings()
    objective: ObjectiveSettings
    train: TrainSettings = TrainSettings()
    own_teacher: "Job | None" = None  # trained first, in place of the dataset's


TEACHER_OBJECTIVE = ObjectiveSettings(weights={"caption": 1.0})


def paper_weights(lambda1: float, lambda2: float, lambda3: float) -> dict[str, float]:
    """Eq. 22, with Eq. 20's four terms as `intra` and `inter`."""
    return {
        "length": 1.0,
        "caption": 1.0,
        "template": lambda1,
        "intra": lambda2,
        "inter": lambda2,
        "skeleton": 1.0,
        "action": lambda3,
    }

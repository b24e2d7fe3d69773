"""The settings of `alsonet-distilled`: its lessons, its network and its training."""

from collections.abc import Mapping

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from alsonet.common.records import Record
from alsonet.model.settings import MAX_TOPICS, NetworkSettings
from alsonet.store.workspace import DISTILLED, WITHOUT
from alsonet.training.settings import ObjectiveSettings

STUDENT_ALIGNMENT = 0.2  # times lambda2; at full weight, they crowd out `alsonet-plus`'s sentences
# The models of the tables `distillation` and `distilled_ablation`, each as its changed settings.
STUDENTS: dict[str, dict[str, object]] = {
    DISTILLED: {},
    f"{WITHOUT}mixtures": {"distil": {"mixtures": False}},
    f"{WITHOUT}topics": {"distil": {"topics": 0}},
    f"{WITHOUT}runners-up": {"distil": {"softness": 0}},
    f"{WITHOUT}true-score": {"distil": {"true_score": 0}},
    f"{WITHOUT}extra-text": {},
    f"{WITHOUT}additions": {"method": {"without": ["intra", "inter", "skeleton", "action"]}},
    f"{WITHOUT}inter-action": {"method": {"without": ["inter", "action"]}},
    f"{WITHOUT}intra-action": {"method": {"without": ["intra", "action"]}},
    f"{WITHOUT}action": {"method": {"without": ["action"]}},
}


class StudentNetwork(NetworkSettings):
    width: int = Field(default=192, ge=1, le=4096)
    feed_forward: int = Field(default=384, ge=1, le=16384)
    heads: PositiveInt = 3
    dropout: float = Field(default=0.0, ge=0, le=0.99)
    frames: int = Field(default=3, ge=1, le=16)


class LessonCounts(Record):
    captions: int = Field(
        default=4000, ge=1, le=20_000
    )  # that `alsonet-plus`'s whole decoder writes
    inputs: int = Field(default=128_000, ge=1, le=5_000_000)
    uncaptioned: int = Field(default=2000, ge=0, le=20_000)  # videos, at most


class LessonSettings(LessonCounts):
    seed: int = 0
    frames: int = StudentNetwork().frames


class StudentSettings(Record):
    network: StudentNetwork = StudentNetwork()
    topics: int = Field(default=2048, ge=0, le=MAX_TOPICS)
    mixtures: bool = True  # False: it learns from the real clips alone
    softness: float = Field(default=0.025, ge=0, le=1)  # 0: it learns only the best sentence
    true_score: NonNegativeFloat = 0.15  # the weight of that loss
    epochs: PositiveInt = 5
    epoch_steps: PositiveInt = 200
    batch_size: int = Field(default=128, ge=2, le=4096)
    learning_rate: PositiveFloat = 0.003


class StudentJob(Record):
    """One training of a distilled model."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    student: StudentSettings = StudentSettings()
    objective: ObjectiveSettings


def student_weights(weights: Mapping[str, float], true_score: float) -> dict[str, float]:
    """Those of ALSO-Net, but with `alsonet-plus`'s sentences in place of its two passes."""
    kept = {name: weight for name, weight in weights.items() if name not in ("caption", "template")}
    kept |= {name: STUDENT_ALIGNMENT * kept[name] for name in ("intra", "inter") if name in kept}
    own = {"sentences": 1.0, "expectation": 1.0}
    return kept | own | ({"true_score": true_score} if true_score else {})

"""Every setting of one dataset's models, and those that `alsonet train` sizes to the data."""

from collections.abc import Mapping, Sequence
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from alsonet.common.files import read_text
from alsonet.common.records import Record, merge, parse_yaml
from alsonet.common.workers import RuntimeSettings
from alsonet.data.clips import Clip
from alsonet.data.columns import Columns
from alsonet.data.settings import CorpusSettings, SampleSettings
from alsonet.decoding.settings import DecodeSettings
from alsonet.distilled.settings import (
    LessonCounts,
    LessonSettings,
    StudentJob,
    StudentSettings,
    student_weights,
)
from alsonet.features.settings import ExtractSettings
from alsonet.model.settings import NetworkSettings
from alsonet.plus.texts import PlusSettings
from alsonet.store.workspace import DISTILLED, MAIN, TEACHER
from alsonet.training.settings import (
    TEACHER_OBJECTIVE,
    Branches,
    Job,
    ObjectiveSettings,
    TrainSettings,
    paper_weights,
)

MANY_CLIPS = 2_000  # from here on a GPU trains the paper's network
CAPTIONS_AN_EPOCH = 3_000  # on a CPU, unless there are more clips than that
MOST_CAPTIONS_SEEN = 200_000  # on a CPU, in all epochs of a training
MANY_CAPTIONS = 5_000  # from here on, rare words are left to the phrasebook


class Method(Branches):
    """How a model differs from Eq. 22."""

    without: tuple[Literal["intra", "inter", "skeleton", "action"], ...] = ()
    weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # added or replaced


class DatasetSettings(Record):
    generate: SampleSettings | None = None
    columns: Columns = Columns()
    extract: ExtractSettings = ExtractSettings()
    corpus: CorpusSettings = CorpusSettings()
    network: NetworkSettings = NetworkSettings()
    method: Method = Method()
    train: TrainSettings = TrainSettings()
    decode: DecodeSettings = DecodeSettings()
    plus: PlusSettings = PlusSettings()
    lessons: LessonCounts = LessonCounts()
    distil: StudentSettings = StudentSettings()


class CommonSettings(Record):
    """Those that `params.yaml` has at its top, for all datasets."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    teacher_seed: int | None = Field(default=None, ge=0, lt=2**32)  # None: `seed`
    lambda1: NonNegativeFloat = 0.8
    lambda2: NonNegativeInt | NonNegativeFloat = 1.0  # DVC names a sweep point as it is written
    lambda3: NonNegativeFloat = 1.0
    runtime: RuntimeSettings = RuntimeSettings()

    def step_settings(self, dataset: DatasetSettings) -> dict[str, Record]:
        """The settings files of the steps that train nothing, by their names."""
        frames = dataset.distil.network.frames
        sections = ("columns", "extract", "corpus", "decode", "plus")
        return {
            **{name: getattr(dataset, name) for name in sections},
            "lessons": LessonSettings(
                **dataset.lessons.model_dump(), seed=self.seed, frames=frames
            ),
            "runtime": self.runtime,
        }

    def teacher_job(self, dataset: DatasetSettings) -> Job:
        seed = self.seed if self.teacher_seed is None else self.teacher_seed
        train = dataset.train.for_teacher()
        job = Job(seed=seed, network=dataset.network, objective=TEACHER_OBJECTIVE, train=train)
        return job.model_copy(update={"autoregressive": True})

    def job(self, dataset: DatasetSettings, method: Method, lambda2: float) -> Job:
        """With only the settings that this model uses, so that no other retrains it."""
        weights = paper_weights(self.lambda1, lambda2, self.lambda3) | method.weights
        weights = {name: weight for name, weight in weights.items() if name not in method.without}
        used = {key for key in Branches.model_fields if key.split("_")[0] in weights}
        objective = ObjectiveSettings(weights=weights, **method.model_dump(include=used))
        return Job(
            seed=self.seed, network=dataset.network, objective=objective, train=dataset.train
        )

    def student_job(self, dataset: DatasetSettings) -> StudentJob:
        objective = self.job(dataset, dataset.method, self.lambda2).objective
        weights = student_weights(objective.weights, dataset.distil.true_score)
        objective = objective.model_copy(update={"weights": weights})
        return StudentJob(seed=self.seed, student=dataset.distil, objective=objective)


class ModelSettings(CommonSettings, DatasetSettings):
    """Those of `alsonet train`."""

    def files(self) -> dict[str, Record]:
        """Each settings file, by its name."""
        return self.step_settings(self) | {
            f"models/{TEACHER}": self.teacher_job(self),
            f"models/{MAIN}": self.job(self, self.method, self.lambda2),
            f"models/{DISTILLED}": self.student_job(self),
        }


def chosen_settings(
    config: str | PathLike[str] | None, changes: Mapping[str, Any]
) -> tuple[dict[str, Any], Path]:
    """The user's own, and what to call their source in a message."""
    values = (parse_yaml(read_text(Path(config)), str(config)) if config else None) or {}
    if config:
        ModelSettings.parse(values, Path(config))
    for key, value in changes.items():
        values = merge(
            values, reduce(lambda inner, part: {part: inner}, key.split(".")[::-1], value)
        )
    return values, Path(config if config and not changes else "settings")


def sized(
    clips: Sequence[Clip],
    has_gpu: bool,
    chosen: Mapping[str, Any],
    borrows: bool = False,
    start_width: int | None = None,
) -> dict[str, Any]:
    """For these training clips. Most of `alsonet-plus`'s score comes from its phrasebook, so on a
    CPU the networks are small, and train for minutes. Beside borrowed sentences they count less,
    and are the same on every machine. A starting model sets the width, and that the learning rate.
    """
    corpus = {"min_word_count": 3 if sum(len(c.captions) for c in clips) >= MANY_CAPTIONS else 1}
    is_wide = (start_width or 0) >= NetworkSettings().width
    if has_gpu and len(clips) >= MANY_CLIPS and not borrows and (is_wide or not start_width):
        train = {"epochs": 20, "captions_per_clip": 10, "average_last": 0.3}
        return {"corpus": corpus, "train": train}
    network = {"width": 192, "heads": 3, "feed_forward": 768}
    if network.keys() & (chosen.get("network") or {}).keys():  # they must fit each other
        network = {}
    train = {
        "epochs": max(2, min(3 if borrows else 10, MOST_CAPTIONS_SEEN // len(clips))),
        "captions_per_clip": max(1, CAPTIONS_AN_EPOCH // len(clips)),
        **({} if is_wide else {"learning_rate": 0.002, "learning_rate_decay": 0.8}),
        "average_last": 0.3,
    }
    if all(clip.source for clip in clips) and len(clips) > CAPTIONS_AN_EPOCH:
        train["epochs"] = 1  # the general model's networks have hardly any say
    return {"corpus": corpus, "network": network | {"dropout": 0.1, "frames": 3}, "train": train}

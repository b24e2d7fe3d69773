"""`params.yaml`, resolved into exactly what each stage of one dataset reads."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field

from alsonet.build.settings import CommonSettings, DatasetSettings, Method
from alsonet.common.errors import InputError
from alsonet.common.records import Record, merge
from alsonet.data.folders import find_import, videos_folder
from alsonet.distilled.settings import STUDENTS, StudentJob
from alsonet.features.settings import AUTO
from alsonet.model.settings import SHAPE, NetworkSettings
from alsonet.paragraph.settings import (
    BASELINE,
    ROWS,
    WITH_PREDICTOR,
    WITHOUT_MEMORY,
    ParagraphDatasetSettings,
    ParagraphJob,
)
from alsonet.pipeline.paths import OUR_PIPELINE, OUR_TABLES, PARAMS, Paths, read_yaml
from alsonet.pipeline.tables.plan import HEADLINE, NUMBERS, Row, Table, TablePlan, score_names
from alsonet.store.migrations import upgraded_params
from alsonet.store.recipes import NONE
from alsonet.store.workspace import DISTILLED, MAIN, PLUS, TEACHER, WITHOUT
from alsonet.training.settings import Job, TrainSettings

SWEEP_PREFIX = "lambda2-"
# Beside the tables, under `metrics/` or `reports/`.
STUDY_RESULTS = ("chosen_verbs", "folds", "starting")
OTHER_RESULTS = ("backbones", "seeds", "captions", "paragraph", "findings", *STUDY_RESULTS)
PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class Variant(Method):
    network: NetworkSettings = NetworkSettings()
    train: TrainSettings = TrainSettings()


class Params(CommonSettings):
    format_version: Literal[4] = 4
    datasets: list[str]
    paragraph_datasets: list[str] = Field(default_factory=list)
    defaults: dict[str, Any]
    paragraph_defaults: dict[str, Any] = Field(default_factory=dict)
    dataset: dict[str, dict[str, Any] | None]
    variants: dict[str, dict[str, Any] | None]
    tables: dict[str, Table]  # the project's, each with a stage of its own
    extra_tables: dict[str, Table] = Field(default_factory=dict)
    our_extra_tables: dict[str, Table] = Field(default_factory=dict)  # may have our own models

    @classmethod
    def read(cls) -> Self:
        return cls.parse(upgraded_params(read_yaml()), PARAMS)

    @property
    def all_tables(self) -> dict[str, Table]:
        return self.tables | self.extra_tables | self.our_extra_tables

    def of(self, dataset: str) -> DatasetSettings:
        DatasetSettings.parse(self.defaults, PARAMS, ("defaults",))
        values = merge(self.defaults, self.dataset.get(dataset) or {})
        return DatasetSettings.parse(values, PARAMS, ("dataset", dataset))

    def resolve(self, dataset: str) -> dict[str, Record]:
        """Each settings file of `dataset`, by its name."""
        rows = [row for table in self.all_tables.values() for row in table.rows]
        for name in [dataset, *self.variants, *self.all_tables, *rows]:
            check_name(name)
        settings = self.of(dataset)
        jobs = self._jobs(settings) | self._student_jobs(settings)
        return {
            **self.step_settings(settings),
            **{f"models/{name}": job for name, job in jobs.items()},
            **{
                f"tables/{name}": plan
                for name, plan in self._plans(dataset, {MAIN, PLUS, *jobs}).items()
            },
        }

    def losses_of(self, dataset: str, model: str) -> set[str]:
        jobs = self._jobs(self.of(dataset))
        job = jobs.get(f"{SWEEP_PREFIX}{self.lambda2}" if model == MAIN else model)
        return {name for name, weight in job.objective.weights.items() if weight} if job else set()

    def _jobs(self, settings: DatasetSettings) -> dict[str, Job]:
        jobs = {TEACHER: self.teacher_job(settings)}
        for point, lambda2 in self._sweep().items():
            jobs[point] = self.job(settings, settings.method, lambda2)
        for name, changes in self.variants.items():
            if name in (TEACHER, MAIN, PLUS, DISTILLED) or name.startswith((SWEEP_PREFIX, WITHOUT)):
                raise InputError(f"{PARAMS}: variants.{name}: the pipeline uses that name itself")
            jobs[name] = self._variant(settings, ("variants", name), dict(changes or {}))
        return jobs

    def _variant(
        self, dataset: DatasetSettings, keys: tuple[str, ...], changes: dict[str, Any]
    ) -> Job:
        """A network starts from its teacher's weights, so another one needs another teacher."""
        usual = dataset.method.model_dump() | dataset.model_dump(include={"network", "train"})
        own = Variant.parse(merge(usual, changes), PARAMS, keys)
        start, shapes = dataset.train.start_from, (own.network, dataset.network)
        if own.train.start_from != start:
            cause = "train.start_from decides the words of all of a dataset's models"
            raise InputError(f"{PARAMS}: {'.'.join(keys)}: {cause}, so a variant cannot set it")
        if start and len({each.model_dump_json(include=SHAPE) for each in shapes}) > 1:
            cause = f"a model that starts from {start} has that model's shape"
            raise InputError(f"{PARAMS}: {'.'.join(keys)}: {cause}, so a variant cannot set it")
        job = self.job(dataset, own, self.lambda2).model_copy(update={"train": own.train})
        if own.network == dataset.network:
            return job
        teacher = self.teacher_job(dataset).model_copy(update={"network": own.network})
        return job.model_copy(update={"network": own.network, "own_teacher": teacher})

    def _student_jobs(self, settings: DatasetSettings) -> dict[str, StudentJob]:
        return {
            name: self.student_job(DatasetSettings(**merge(settings.model_dump(), changes)))
            for name, changes in STUDENTS.items()
        }

    def _sweep(self) -> dict[str, float]:
        """The sweep's models, each named after its lambda2, and the one that becomes `alsonet`."""
        models = {row.model for table in self.all_tables.values() for row in table.rows.values()}
        points = {f"{SWEEP_PREFIX}{self.lambda2}": float(self.lambda2)}
        for model in sorted(models):
            if match := re.fullmatch(rf"{SWEEP_PREFIX}(\d+(\.\d+)?)", model):
                points[model] = float(match[1])
        return points

    def _plans(self, dataset: str, models: set[str]) -> dict[str, TablePlan]:
        taken = set(OTHER_RESULTS)
        for section in ("tables", "extra_tables", "our_extra_tables"):
            for name, table in getattr(self, section).items():
                if name in taken:
                    raise InputError(
                        f"{PARAMS}: {section}.{name}: the pipeline uses that name itself"
                    )
                taken.add(name)
                for key, row in table.rows.items():
                    where = f"{PARAMS}: {section}.{name}.rows.{key}"
                    if row.model in table.models and row.model not in models:
                        raise InputError(f"{where}: '{row.model}' is not among the variants")
                    if table.baseline_of(key) not in table.rows:
                        raise InputError(f"{where}: its baseline is not a row of the table")
        numbered = {name: table for name, table in self.tables.items() if name in NUMBERS}
        names = score_names(dataset, numbered | self.extra_tables)
        return {
            name: TablePlan(**dict(table), seed=self.seed, score_names=names.get(name, {}))
            for name, table in self.all_tables.items()
        }


def check_name(name: str) -> None:
    if not PLAIN_NAME.fullmatch(name):
        raise InputError(f"{PARAMS}: the name '{name}' may hold only a-z, 0-9, _, . and -")


def resolve_paragraphs(params: Params, dataset: str) -> dict[str, Record]:
    """Each settings file of `dataset`, by its name."""
    check_name(dataset)
    ParagraphDatasetSettings.parse(params.paragraph_defaults, PARAMS, ("paragraph_defaults",))
    values = merge(params.paragraph_defaults, params.dataset.get(dataset) or {})
    settings = ParagraphDatasetSettings.parse(values, PARAMS, ("dataset", dataset))
    job = ParagraphJob(seed=params.seed, network=settings.network, train=settings.train)
    forgetful = settings.network.model_copy(update={"memory": False})
    names = score_names(dataset, {"paragraph": PARAGRAPH_TABLE})["paragraph"]
    return {
        "tables/paragraph": TablePlan(**dict(PARAGRAPH_TABLE), seed=params.seed, score_names=names),
        "extract": settings.extract,
        "corpus": settings.corpus,
        "runtime": params.runtime,
        f"models/{BASELINE}": job,
        f"models/{WITH_PREDICTOR}": job.model_copy(update={"action_weight": params.lambda3}),
        f"models/{WITHOUT_MEMORY}": job.model_copy(update={"network": forgetful}),
    }


def backbones_of(params: Params, paths: Paths) -> Iterable[tuple[str, str]]:
    """Each setting's that the dataset would use."""
    if paths.dataset in params.paragraph_datasets:
        values = dict(resolve_paragraphs(params, paths.dataset)["extract"])
        chosen = {key: values[key] for key in ("appearance", "motion", "detector", "image_text")}
    else:
        settings, chosen = params.of(paths.dataset).extract, {}
        imported = [stream for stream in settings.choices if find_import(paths.data, stream)]
        for stream, (choice, fallback) in settings.choices.items():
            if stream in imported or (imported and not videos_folder(paths.data).exists()):
                fallback = getattr(settings, f"imported_{stream}") or NONE
            chosen[stream] = fallback if choice == AUTO else choice
    return [(role, name) for role, name in chosen.items() if name != NONE]


def check_tables(tables: Mapping[str, Table]) -> None:
    """Each of these names its models in its stage. One that is left out would go stale unseen."""
    if MAIN not in getattr(tables.get(HEADLINE), "rows", ()):
        raise InputError(f"{PARAMS}: tables.{HEADLINE} must have the row {MAIN}")
    stages = {file: read_yaml(file)["stages"] for file in ("dvc.yaml", OUR_PIPELINE)}
    for name, table in tables.items():
        file = OUR_PIPELINE if name in OUR_TABLES else "dvc.yaml"
        if name not in stages[file]:
            raise InputError(f"{PARAMS}: tables.{name}: a new table goes under `extra_tables`")
        for model in table.trained_models(with_ours=name in OUR_TABLES):
            if (path := f"models/${{item}}/{model}") not in stages[file][name]["do"]["deps"]:
                raise InputError(
                    f"{file}: stage `{name}` must list {path} under `deps`;"
                    " a table under `extra_tables` in params.yaml needs no such line"
                )


PARAGRAPH_TABLE = Table(baseline=BASELINE, rows={row: Row(model=row) for row in ROWS})

"""`params.yaml`, resolved into exactly what each stage of one dataset reads."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from alsonet.build.settings import CommonSettings, DatasetSettings, Method
from alsonet.common.errors import InputError
from alsonet.common.records import Record, merge
from alsonet.distilled.settings import STUDENTS, WITHOUT, StudentJob
from alsonet.model.settings import SHAPE, NetworkSettings
from alsonet.paragraph.settings import (
    BASELINE,
    WITH_PREDICTOR,
    WITHOUT_MEMORY,
    ParagraphDatasetSettings,
    ParagraphJob,
)
from alsonet.pipeline.paths import read_yaml
from alsonet.pipeline.table_plan import Table, TablePlan
from alsonet.store.migrations import upgraded_params
from alsonet.store.workspace import DISTILLED, MAIN, PLUS, TEACHER
from alsonet.training.settings import Job, TrainSettings

PARAMS = Path("params.yaml")
SWEEP_PREFIX = "lambda2-"
# Beside the tables, under `metrics/` or `reports/`.
STUDY_RESULTS = ("chosen_verbs", "folds", "search", "starting", "stutter")
OTHER_RESULTS = ("backbones", "seeds", "captions", "paragraph", "findings", *STUDY_RESULTS)
PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class Variant(Method):
    network: NetworkSettings = NetworkSettings()
    train: TrainSettings = TrainSettings()


class Params(CommonSettings):
    format_version: Literal[3] = 3
    datasets: list[str]
    paragraph_datasets: list[str] = Field(default_factory=list)
    defaults: dict[str, Any]
    paragraph_defaults: dict[str, Any] = Field(default_factory=dict)
    dataset: dict[str, dict[str, Any] | None]
    variants: dict[str, dict[str, Any] | None]
    tables: dict[str, Table]  # the paper's, each with a stage of its own
    extra_tables: dict[str, Table] = Field(default_factory=dict)

    @classmethod
    def read(cls) -> Self:
        return cls.parse(upgraded_params(read_yaml()), PARAMS)

    @property
    def all_tables(self) -> dict[str, Table]:
        return self.tables | self.extra_tables

    def of(self, dataset: str) -> DatasetSettings:
        DatasetSettings.parse(self.defaults, PARAMS, ("defaults",))
        values = merge(self.defaults, self.dataset.get(dataset) or {})
        return DatasetSettings.parse(values, PARAMS, ("dataset", dataset))

    def resolve(self, dataset: str) -> dict[str, Record]:
        """Each settings file of `dataset`, by its name."""
        rows = [row for table in self.all_tables.values() for row in table.rows]
        for name in [dataset, *self.variants, *self.extra_tables, *rows]:
            check_name(name)
        settings = self.of(dataset)
        jobs = self._jobs(settings) | self._student_jobs(settings)
        return {
            **self.step_settings(settings),
            **{f"models/{name}": job for name, job in jobs.items()},
            **{f"tables/{name}": plan for name, plan in self._plans({MAIN, PLUS, *jobs}).items()},
        }

    def _jobs(self, settings: DatasetSettings) -> dict[str, Job]:
        jobs = {TEACHER: self.teacher_job(settings)}
        for point, lambda2 in self._sweep().items():
            jobs[point] = self.job(settings, settings.method, lambda2)
        for name, changes in self.variants.items():
            if name in (TEACHER, MAIN, PLUS, *STUDENTS) or name.startswith(SWEEP_PREFIX):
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

    def _plans(self, models: set[str]) -> dict[str, TablePlan]:
        files = self._shared_row_files()
        for name, table in self.extra_tables.items():
            if name in (*self.tables, *OTHER_RESULTS):
                raise InputError(
                    f"{PARAMS}: extra_tables.{name}: the pipeline uses that name itself"
                )
            files[name] = {row: f"{name}/{row}.json" for row in table.rows}
        for name, table in self.all_tables.items():
            section = "tables" if name in self.tables else "extra_tables"
            for key, row in table.rows.items():
                where = f"{PARAMS}: {section}.{name}.rows.{key}"
                if row.model in table.models and row.model not in models:
                    raise InputError(f"{where}: '{row.model}' is not among the variants")
                if table.baseline_of(key) not in table.rows:
                    raise InputError(f"{where}: its baseline is not a row of the table")
        return {
            name: TablePlan(**dict(table), seed=self.seed, row_files=files[name])
            for name, table in self.all_tables.items()
        }

    def _shared_row_files(self) -> dict[str, dict[str, str]]:
        """The paper's tables share a row's file. The first that has the row writes it."""
        files: dict[str, dict[str, str]] = {name: {} for name in self.tables}
        meanings: dict[str, object] = {}
        for name in (name for name in self.tables if name != "latency"):
            for key, row in self.tables[name].rows.items():
                own = {TEACHER: "beam", PLUS: "consensus"} | dict.fromkeys(STUDENTS, "path")
                default = own.get(row.model, "npd")
                meaning = (row.model, row.decoder or default, row.decode, row.without)
                if key not in meanings:
                    meanings[key], files[name][key] = meaning, f"{key}.json"
                elif meanings[key] != meaning:
                    where = f"{PARAMS}: tables.{name}.rows.{key}"
                    raise InputError(f"{where}: an earlier table has another row of that name")
        return files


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
    return {
        "extract": settings.extract,
        "corpus": settings.corpus,
        "runtime": params.runtime,
        f"models/{BASELINE}": job,
        f"models/{WITH_PREDICTOR}": job.model_copy(update={"action_weight": params.lambda3}),
        f"models/{WITHOUT_MEMORY}": job.model_copy(update={"network": forgetful}),
    }


def model_stages(params: Params, table: str) -> list[str]:
    """Of one of the `extra_tables`, whose own stage would wait for every model."""
    if table not in params.extra_tables:
        known = ", ".join(params.extra_tables) or "none"
        raise InputError(f"{PARAMS}: extra_tables has no table '{table}' (it has: {known})")
    stages = {name: f"distil_without@{{}}-{name.removeprefix(WITHOUT)}" for name in STUDENTS}
    stages |= {MAIN: "alsonet@{}", PLUS: "plus@{}", DISTILLED: "distil@{}"}
    stages |= {name: f"assemble_variant@{{}}-{name}" for name in params.variants}
    models = params.extra_tables[table].models
    return [*(stages.get(model, f"assemble@{{}}-{model}") for model in models), "texts@{}"]


def check_tables(
    tables: Iterable[str], files: Mapping[str, Record], stages: Mapping[str, Any]
) -> None:
    """The paper's tables name their models in `dvc.yaml`. One left out would go stale unseen."""
    for table in tables:
        plan = files[f"tables/{table}"]
        assert isinstance(plan, TablePlan)
        if table not in stages:
            raise InputError(f"params.yaml: tables.{table}: a new table goes under `extra_tables`")
        needed = {
            "deps": [f"models/${{item}}/{model}" for model in plan.models],
            "metrics": [f"metrics/${{item}}/rows/{file}" for file in plan.row_files.values()],
        }
        for key, paths in needed.items():
            entries = stages[table].get("do", {}).get(key, [])
            listed = {each if isinstance(each, str) else next(iter(each)) for each in entries}
            if missing := [path for path in paths if path not in listed]:
                raise InputError(
                    f"dvc.yaml: stage `{table}` must list {missing[0]} under `{key}`;"
                    " a table under `extra_tables` in params.yaml needs no such line"
                )

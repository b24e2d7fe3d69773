"""`params.yaml`, resolved into exactly what each stage of one dataset reads."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from alsonet.common.errors import InputError
from alsonet.common.records import Record
from alsonet.consensus.settings import PlusSettings
from alsonet.datasets.settings import Columns
from alsonet.decoding.settings import DecodeSettings
from alsonet.extraction.settings import ExtractSettings
from alsonet.model.settings import NetworkSettings
from alsonet.pipeline.stage_files import TEACHER
from alsonet.pipeline.table_plan import BASELINE_ROWS, INGREDIENT_ROWS, Table, TablePlan
from alsonet.pipeline.table_plan import PLUS as PLUS
from alsonet.sample.settings import SampleSettings
from alsonet.text.settings import CorpusSettings
from alsonet.training.settings import (
    TEACHER_OBJECTIVE,
    Branches,
    Job,
    ObjectiveSettings,
    RuntimeSettings,
    TrainSettings,
    paper_weights,
)

PARAMS = Path("params.yaml")
MAIN, SWEEP_PREFIX = "alsonet", "lambda2-"
OTHER_RESULTS = ("backbones", "seeds", "chosen_verbs", "captions", "paragraph")  # beside tables
PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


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


class Params(Record):
    datasets: list[str]
    paragraph_datasets: list[str] = Field(default_factory=list)
    seed: int = Field(ge=0, lt=2**32)
    teacher_seed: int | None = Field(default=None, ge=0, lt=2**32)  # None: `seed`
    lambda1: NonNegativeFloat
    lambda2: NonNegativeInt | NonNegativeFloat  # DVC names a sweep point 1 or 1.0, as written
    lambda3: NonNegativeFloat
    runtime: RuntimeSettings
    defaults: dict[str, Any]
    paragraph_defaults: dict[str, Any] = Field(default_factory=dict)
    dataset: dict[str, dict[str, Any] | None]
    variants: dict[str, dict[str, Any] | None]
    tables: dict[str, Table]  # the paper's, each with a stage of its own
    extra_tables: dict[str, Table] = Field(default_factory=dict)

    @field_validator("tables")
    @classmethod
    def _add_fixed_rows(cls, tables: dict[str, Table]) -> dict[str, Table]:
        """Here, so that the tables of every `params.yaml` have the rows that `dvc.yaml` lists."""
        tables = dict(tables)
        if table := tables.get("comparison"):
            tables["comparison"] = table.model_copy(update={"rows": BASELINE_ROWS | table.rows})
        if table := tables.get("consensus"):
            over = {"baseline": PLUS if PLUS in table.rows else None}
            added = {name: row.model_copy(update=over) for name, row in INGREDIENT_ROWS.items()}
            rows = table.rows | added | table.rows
            tables["consensus"] = table.model_copy(update={"rows": rows})
        return tables

    @property
    def all_tables(self) -> dict[str, Table]:
        return self.tables | self.extra_tables

    def resolve(self, dataset: str) -> dict[str, Record]:
        """Each settings file of `dataset`, by its name."""
        rows = [row for table in self.all_tables.values() for row in table.rows]
        for name in [dataset, *self.variants, *self.extra_tables, *rows]:
            check_name(name)
        DatasetSettings.parse(self.defaults, PARAMS, ("defaults",))
        values = merge(self.defaults, self.dataset.get(dataset) or {})
        settings = DatasetSettings.parse(values, PARAMS, ("dataset", dataset))
        jobs = self._jobs(settings)
        return {
            "columns": settings.columns,
            "extract": settings.extract,
            "corpus": settings.corpus,
            "decode": settings.decode,
            "plus": settings.plus,
            **{f"models/{name}": job for name, job in jobs.items()},
            **{f"tables/{name}": plan for name, plan in self._plans({MAIN, PLUS, *jobs}).items()},
        }

    def _jobs(self, settings: DatasetSettings) -> dict[str, Job]:
        def job(objective: ObjectiveSettings) -> Job:
            is_teacher = objective is TEACHER_OBJECTIVE
            return Job(
                seed=self.teacher_seed
                if is_teacher and self.teacher_seed is not None
                else self.seed,
                autoregressive=is_teacher,
                network=settings.network,
                objective=objective,
                train=settings.train,
            )

        jobs = {TEACHER: job(TEACHER_OBJECTIVE)}
        for point, lambda2 in self._sweep().items():
            jobs[point] = job(self._objective(settings.method, lambda2))
        for name, changes in self.variants.items():
            if name in (TEACHER, MAIN, PLUS) or name.startswith(SWEEP_PREFIX):
                raise InputError(f"{PARAMS}: variants.{name}: the pipeline uses that name itself")
            values = merge(settings.method.model_dump(), changes or {})
            method = Method.parse(values, PARAMS, ("variants", name))
            jobs[name] = job(self._objective(method, self.lambda2))
        return jobs

    def _sweep(self) -> dict[str, float]:
        """The sweep's models, each named after its lambda2, and the one that becomes `alsonet`."""
        models = {row.model for table in self.all_tables.values() for row in table.rows.values()}
        points = {f"{SWEEP_PREFIX}{self.lambda2}": float(self.lambda2)}
        for model in sorted(models):
            if match := re.fullmatch(rf"{SWEEP_PREFIX}(\d+(\.\d+)?)", model):
                points[model] = float(match[1])
        return points

    def _objective(self, method: Method, lambda2: float) -> ObjectiveSettings:
        """Only the settings that this model uses, so that changing another does not retrain it."""
        weights = paper_weights(self.lambda1, lambda2, self.lambda3) | method.weights
        weights = {name: weight for name, weight in weights.items() if name not in method.without}
        used = {key for key in Branches.model_fields if key.split("_")[0] in weights}
        return ObjectiveSettings(weights=weights, **method.model_dump(include=used))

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
                default = {TEACHER: "beam", PLUS: "consensus"}.get(row.model, "npd")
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


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_sections else value
    return merged

"""Hand each stage of a dataset its own settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.common.records import Record
from alsonet.pipeline.stage_files import Paths
from alsonet.pipeline.table_plan import TablePlan


def write_settings(dataset: str, files: Mapping[str, Record]) -> None:
    with atomic(Paths(dataset).work / "settings") as scratch:
        for name, settings in files.items():
            settings.save(scratch / f"{name}.json")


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

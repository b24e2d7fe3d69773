"""Check `params.yaml`, and give each later stage a file of just the settings that it reads.

A change then reruns only the stages whose file it alters.
"""

from collections.abc import Mapping
from typing import Any

from alsonet.common.errors import InputError
from alsonet.common.records import Record
from alsonet.experiments.params import PARAMS, Params
from alsonet.experiments.table_plan import TablePlan
from stages.common import read_yaml, run
from stages.settings_files import write_settings


def main(dataset: str) -> None:
    files = Params.parse(read_yaml(), PARAMS).resolve(dataset)
    check_tables(files, read_yaml("dvc.yaml")["stages"])
    write_settings(dataset, files)


def check_tables(files: Mapping[str, Record], stages: Mapping[str, Any]) -> None:
    """DVC cannot take a stage's inputs from a list, so a forgotten one would go stale unseen."""
    for file, plan in files.items():
        if isinstance(plan, TablePlan):
            table = file.removeprefix("tables/")
            stage = stages.get(table, {}).get("do", {})
            needed = {
                "deps": [f"models/${{item}}/{row.model}" for row in plan.rows.values()],
                "metrics": [f"metrics/${{item}}/rows/{row}.json" for row in plan.own_rows],
            }
            for key, paths in needed.items():
                listed = {e if isinstance(e, str) else next(iter(e)) for e in stage.get(key, [])}
                for path in (path for path in paths if path not in listed):
                    raise InputError(f"dvc.yaml: stage `{table}` must list {path} under `{key}`")


if __name__ == "__main__":
    run(main)

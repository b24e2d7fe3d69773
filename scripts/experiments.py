"""`dvc exp show`, narrow enough to read: what each experiment changed, and its scores."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from dvc.api import exp_show

from alsonet.pipeline.params import Params
from alsonet.pipeline.stage_files import read_yaml, run

SHOWN = [("alsonet", "bleu4"), ("alsonet", "cider"), ("nacf", "cider")]


def main() -> None:
    workspace, commit, *experiments = exp_show()
    for dataset in read_yaml()["datasets"]:
        rows = [
            {
                "experiment": row.get("Experiment") or row["rev"],
                **{
                    f"{model} {metric}": row.get(f"metrics/{dataset}/rows/{model}.json:{metric}")
                    for model, metric in SHOWN
                },
                "state": row.get("State") or "",
                "changes": changes(row, commit),
            }
            for row in [workspace, commit, *experiments]
        ]
        table = pd.DataFrame(rows).to_string(index=False, na_rep="-", max_colwidth=36)
        print(f"{dataset}\n{table}")


def changes(row: Mapping[str, Any], commit: Mapping[str, Any]) -> str:
    settings = (key for key in row if key.split(".")[0] in Params.model_fields)
    return " ".join(
        f"{key.split('.')[-1]}={_plain(row[key])}"
        for key in settings
        if row[key] != commit.get(key)
    )


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    run(main)

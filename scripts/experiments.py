"""List, apply or set aside DVC experiments. Usage: python -m scripts.experiments ACTION [NAME]"""

import logging
import subprocess
from collections.abc import Mapping
from typing import Any

import pandas as pd
from dvc.api import exp_show
from dvc.exceptions import DvcException
from dvc.repo import Repo

from alsonet.common.errors import InputError, first_line
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import read_yaml, run
from alsonet.pipeline.tables.plan import METRICS, headline_name

RESULTS = ["params.yaml", "dvc.lock", "ours", "metrics", "plots"]
SHOWN = ("bleu4", "cider")


def main(action: str, name: str = "") -> None:
    logging.disable(logging.WARNING)  # DVC warns of each output that was never made
    try:
        {"list": show, "apply": lambda: apply(name), "set-aside": set_aside}[action]()
    except DvcException as error:
        raise InputError(first_line(error)) from None


def apply(name: str) -> None:
    """`dvc exp apply` ends with an error while any stage has never run."""
    if not name:
        raise InputError("name an experiment: make apply NAME=x; `make experiments` lists them")
    with Repo() as repo:
        repo.experiments.apply(name, allow_missing=True)
    print(f"Applied the experiment {name}")


def set_aside() -> None:
    """A plain `dvc checkout` would delete each output whose committed version is not cached."""
    with Repo() as repo:  # only these are safe in the cache, and so may be replaced
        saved = {str(out) for out in repo.index.outs if out.use_cache and not out.status()}
    stash = ["git", "stash", "push", "--include-untracked", "--", *RESULTS]
    if status := subprocess.run(stash).returncode:
        raise SystemExit(status)
    with Repo() as repo:
        outputs = [out for out in repo.index.outs if out.use_cache]
        differing = [out for out in outputs if out.exists and out.workspace_status()]
        back = [str(out) for out in differing if str(out) in saved and not out.changed_cache()]
        if back:
            repo.checkout(back)
    print(f"Brought back {len(back)} output(s). `make` writes the commit's results page again.")
    print("`git stash pop && make` returns to the experiment.")
    if kept := sorted(set(map(str, differing)) - set(back)):
        example = next((path for path in kept if path.startswith("models")), kept[0])
        print(
            f"{len(kept)} output(s), such as {example}, stay as they are, because DVC's cache lacks"
            " the commit's version or they were edited; `make` builds them again."
        )


def show() -> None:
    """`dvc exp show`, narrow enough to read: what each experiment changed, and its scores."""
    workspace, commit, *experiments = exp_show()
    for dataset in read_yaml()["datasets"]:
        rows = [
            {
                "experiment": row.get("Experiment") or row["rev"],
                **{METRICS[m]: row.get(f"{headline_name(dataset)} {METRICS[m]}") for m in SHOWN},
                "state": row.get("State") or "",
                "changes": changes(row, commit),
            }
            for row in [workspace, commit, *experiments]
        ]
        table = pd.DataFrame(rows).to_string(index=False, na_rep="-", max_colwidth=36)
        print(f"ALSO-Net on {dataset}\n{table}")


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

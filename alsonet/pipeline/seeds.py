"""Gather DVC experiments that differ only in `seed` into a mean and a spread."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from dvc.api import DVCFileSystem, exp_show

from alsonet.common.errors import InputError
from alsonet.pipeline.stage_files import parse_yaml

METRICS = ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
METRICS += ["average_length", "vocabulary_usage", "novel", "repeats"]
METRICS += ["verb_p5", "verb_map", "div2", "r4"]


def gather_seeds(dataset: str, params: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Each row's mean over seeds, with `seeds` and the sample deviations `<metric>_std`."""
    runs = {(row, values["seed"]): values for row, values in _scored_rows(dataset, params)}
    if not runs:
        raise InputError(
            f"params.yaml: no experiment of this commit has these settings and scores {dataset};"
            " queue some with `dvc exp run --queue -S seed=0,1,2`"
        )
    table = pd.DataFrame(runs.values(), [row for row, _ in runs]).reindex(columns=METRICS)
    gathered = {}
    for row, group in table.groupby(level=0, sort=False):
        spread = group[["bleu4", "meteor", "rouge_l", "cider"]].std().add_suffix("_std")
        values = pd.concat([group.mean(), spread]).dropna().round(2)
        gathered[str(row)] = {**values.to_dict(), "seeds": len(group)}
    return gathered


def _scored_rows(dataset: str, params: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for experiment in exp_show():
        if not experiment.get("Experiment") or experiment.get("State") not in (None, "Success"):
            continue
        files = DVCFileSystem(rev=experiment["Experiment"])
        theirs = parse_yaml(files.read_text("/params.yaml"), "params.yaml")
        if _settings(theirs, dataset) != _settings(params, dataset):
            continue
        extra = params.get("extra_tables", {})
        for table in [*params["tables"], *extra, "paragraph"]:
            path = f"/metrics/{dataset}/{table}.json"
            rows = json.loads(files.read_text(path)) if files.exists(path) else {}
            for row, values in rows.items():
                # A table that the experiment did not run is the commit's, with the commit's seed.
                if values.get("seed") == theirs["seed"]:
                    yield f"{table}/{row}" if table in extra else row, values


def _settings(params: Mapping[str, Any], dataset: str) -> dict[str, Any]:
    ignored = dict.fromkeys(["seed", "datasets", "paragraph_datasets"])
    return {**params, **ignored, "dataset": params["dataset"].get(dataset)}

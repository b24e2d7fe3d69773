"""Several seeds: run a table for each, or find them among experiments, and take their means.

DVC would keep each seed in an experiment, whose copy of the workspace starts again after a kill.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from dvc.api import DVCFileSystem, exp_show
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.scm import resolve_rev

from alsonet.build.steps import Step, step_of, steps_to, unless_done
from alsonet.common.errors import InputError, warn_once
from alsonet.common.files import atomic, digest, write_buffered, write_json
from alsonet.common.records import parse_yaml
from alsonet.evaluation.intervals import intervals, parse_clip_scores
from alsonet.paragraph.settings import MODELS
from alsonet.pipeline.code import code_of, program_of
from alsonet.pipeline.params import PARAGRAPH_TABLE, SWEEP_PREFIX, Params, resolve_paragraphs
from alsonet.pipeline.paths import PARAMS, Paths
from alsonet.pipeline.running import call
from alsonet.pipeline.tables.files import Results, current_means, save_means
from alsonet.pipeline.tables.plan import Table
from alsonet.store.workspace import TEACHER

WORKSPACE = "workspace"
SPREAD = ["bleu4", "meteor", "rouge_l", "cider"]
ROW = "rows/"


def reader_of(revision: str = WORKSPACE) -> Callable[[Path], bytes | None]:
    """It gives None for a file that was never made, or that DVC's cache no longer has."""
    if revision == WORKSPACE:
        return lambda path: path.read_bytes() if path.exists() else None
    try:
        with Repo() as repo:
            files = DVCFileSystem(rev=resolve_rev(repo.scm, revision))
    except DvcException:
        raise InputError(
            f"{revision}: no such commit or experiment; see `make experiments`"
        ) from None

    def read(path: Path) -> bytes | None:
        try:
            return bytes(files.read_bytes(f"/{path.as_posix()}"))
        except (OSError, DvcException):
            return None

    return read


class Run(NamedTuple):
    """One seed's table."""

    results: Results
    by_clip: dict[str, np.ndarray]  # of the rows whose clip scores are at hand


def read_run(read: Callable[[Path], bytes | None], paths: Paths, table: str) -> Run:
    results = json.loads(read(paths.table(table)) or "{}")
    found = {row: read(paths.clip_scores(table, row)) for row in results}
    return Run(results, {row: parse_clip_scores(each) for row, each in found.items() if each})


def mean_over_seeds(runs: Sequence[Run], table: Table) -> Results:
    """Each row's means, with `seeds`, the sample deviations `<metric>_std`, and intervals."""

    def stacked(row: str) -> np.ndarray | None:
        is_whole = all(row in run.by_clip for run in runs)
        return np.stack([run.by_clip[row] for run in runs]) if is_whole else None

    means = {}
    for row in (row for row in table.rows if all(row in run.results for run in runs)):
        if "skipped" in runs[0].results[row]:
            means[row] = runs[0].results[row]
            continue
        scores = pd.DataFrame([run.results[row] for run in runs]).drop(columns="seed")
        scores = scores.loc[:, ~scores.columns.str.endswith(("_low", "_high"))]
        values = pd.concat([scores.mean(), scores[SPREAD].std().add_suffix("_std")]).dropna()
        baseline, found = table.baseline_of(row), values.to_dict()
        if (own := stacked(row)) is not None:
            found |= intervals(own, None if baseline == row else stacked(baseline))
        means[row] = {key: round(value, 2) for key, value in found.items()} | {"seeds": len(runs)}
    return means


def write_seeds(paths: Paths, params: Params, runs: Mapping[str, Sequence[Run]]) -> Results:
    """Save these tables' means. `seeds.json` takes each row from the first table that has it."""
    tables = params.all_tables | {"paragraph": PARAGRAPH_TABLE}
    for name, found in runs.items():
        save_means(paths, name, mean_over_seeds(found, tables[name]))
    rows: Results = {}
    for name in tables:
        for row, values in (current_means(paths, name) or {}).items():
            if "skipped" not in values:
                rows.setdefault(
                    f"{name}/{row}" if name not in (*params.tables, "paragraph") else row, values
                )
    write_json(paths.metrics / "seeds.json", rows)
    return rows


def experiment_runs(paths: Paths, params: Mapping[str, Any]) -> dict[str, list[Run]]:
    """Each table's runs among this commit's experiments with these settings, one a seed."""
    runs: dict[str, dict[int, Run]] = {}
    for table, seed, run in _experiments(paths, params):
        runs.setdefault(table, {})[seed] = run
    if not runs:
        raise InputError(
            f"{PARAMS}: no experiment of this commit has these settings and scores"
            f" {paths.dataset}; `make seeds SEEDS=3` runs three seeds"
        )
    return {table: [found[seed] for seed in sorted(found)] for table, found in runs.items()}


def _experiments(paths: Paths, params: Mapping[str, Any]) -> Iterator[tuple[str, int, Run]]:
    tables = Params.read().all_tables
    for experiment in exp_show():
        if not experiment.get("Experiment") or experiment.get("State") not in (None, "Success"):
            continue
        read = reader_of(experiment["Experiment"])
        theirs = parse_yaml((read(PARAMS) or b"").decode(), str(PARAMS))
        if _settings(theirs, paths.dataset) != _settings(params, paths.dataset):
            continue
        for table in [*tables, "paragraph"]:
            run = read_run(read, paths, table)
            # A table that the experiment did not run is the commit's, with the commit's seed.
            if any(values.get("seed") == theirs["seed"] for values in run.results.values()):
                yield table, theirs["seed"], run


def _settings(params: Mapping[str, Any], dataset: str) -> dict[str, Any]:
    ignored = dict.fromkeys(["seed", "datasets", "paragraph_datasets"])
    return {**params, **ignored, "dataset": params["dataset"].get(dataset)}


class SeedRun:
    """One seed. A stage of a further one is skipped if it has run with the same code and files."""

    def __init__(self, dataset: str, seed: int, params: Params) -> None:
        self._name, self._params = f"{dataset}@{seed}", params.model_copy(update={"seed": seed})
        self.seed, self.paths = seed, Paths(self._name)
        self._is_long = dataset in params.paragraph_datasets
        resolve = resolve_paragraphs if self._is_long else Params.resolve
        self._settings = resolve(self._params, dataset)

    def kept(self, table: str) -> Run | None:
        """What `keep` wrote, perhaps on another machine, if from these data, settings and code."""
        with (
            suppress(OSError, ValueError, KeyError, BadZipFile),
            np.load(self._file(table)) as file,
        ):
            if file["key"] == self._key(table):
                rows = (name for name in file if name.startswith(ROW))
                by_clip = {name.removeprefix(ROW): file[name] for name in rows}
                return Run(json.loads(file["results"].item()), by_clip)
            warn_once(f"{self._file(table)}: of other data, settings or code, so it is made again")
        return None

    def keep(self, table: str, run: Run) -> Run:
        """With its clip scores, which is all that means and intervals need. It goes into git."""
        arrays: dict[str, Any] = {ROW + row: scores for row, scores in run.by_clip.items()}
        arrays |= {"format_version": 1, "key": self._key(table), "results": json.dumps(run.results)}
        write_buffered(self._file(table), lambda file: np.savez_compressed(file, **arrays))
        return run

    def _file(self, table: str) -> Path:
        return Paths(self.paths.dataset).seed_means(f"{table}-{self.seed}").with_suffix(".npz")

    def _key(self, table: str) -> str:
        """Of the data, and of the settings and code of only those steps that lead to the table."""
        names = ["paragraph_extract"] if self._is_long else ["extract", "corpus"]
        names += ["texts"] * (table in self.paths.our_tables)
        steps = [*(step_of(self.paths, name) for name in names), *self._steps(table)]
        reads = {file for step in steps for file in step.reads} - {self.paths.settings("runtime")}
        used = [own for name, own in self._settings.items() if self.paths.settings(name) in reads]
        used += map(code_of, dict.fromkeys(step.name for step in steps))
        return digest([self.paths.fingerprints], *(each.model_dump_json() for each in used))

    def run_table(self, table: str) -> None:
        paths = self.paths
        paths.write_settings(self._settings)
        for step in self._steps(table):
            if step.writes == [paths.weights(TEACHER)] and self._params.teacher_seed is not None:
                with atomic(paths.weights(TEACHER)) as scratch:
                    shutil.copytree(Paths(paths.dataset).weights(TEACHER), scratch)
            elif step.name == "assemble":  # which is quicker than starting its stage
                step.call(paths)
            else:
                self._take(step)

    def _steps(self, table: str) -> list[Step]:
        """Those that depend on the seed. The last one scores the table."""
        paths, is_ours = self.paths, table in self.paths.our_tables
        if self._is_long:
            models, name, arguments = list(MODELS), table, []
            steps = [step_of(paths, "paragraph_network", model) for model in models]
        else:
            models = self._params.all_tables[table].trained_models(is_ours)
            name, arguments, main = "table", [table], f"{SWEEP_PREFIX}{self._params.lambda2}"
            steps = [step for model in models for step in steps_to(paths, model, main)]
        reads = [paths.settings(f"tables/{table}"), paths.corpus, paths.features]
        reads += [*[paths.texts] * is_ours, *(paths.models / model for model in models)]
        return [*steps, Step(name, arguments, table, "", reads, [paths.table(table)])]

    def _take(self, step: Step) -> None:
        command = ["python", "-m", *program_of(step.name), self._name, *step.arguments]
        unless_done(self.paths, step, code_of(step.name).model_dump_json(), partial(_run, command))


def _run(command: Sequence[str]) -> None:
    print(">", *command, flush=True)
    call(*command)

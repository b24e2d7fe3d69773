"""Write each table's means over seeds, and the results page.

Usage: python -m scripts.seeds COUNT TABLES [DATASET...]
It runs what is missing of COUNT seeds. With an empty COUNT, it takes this commit's experiments.
"""

from collections.abc import Sequence
from itertools import product

from dvc.repo import Repo

from alsonet.common.errors import InputError
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import Paths, read_yaml, run
from alsonet.pipeline.report.tables import for_terminal
from alsonet.pipeline.running import call, reproduce, reproduce_tables, table_stage
from alsonet.pipeline.seeds import Run, SeedRun, experiment_runs, read_run, reader_of, write_seeds
from alsonet.pipeline.tables.files import Results
from scripts.run import choose_datasets

MAX_SEEDS = 100
SHOWN = ("seeds", "cider", "cider_std", "cider_diff")
DEFAULT_TABLES = ["comparison", "ablation"]


def main(count: str, table_names: str, *datasets: str) -> None:
    short, long = choose_datasets(Params.read(), datasets, "all")
    params = Params.read()
    if not count:
        for paths in map(Paths, short):
            show_seeds(paths, write_seeds(paths, params, experiment_runs(paths, read_yaml())))
        return
    if not (count.isdecimal() and 1 <= int(count) <= MAX_SEEDS):
        raise InputError(f"SEEDS={count}: give a number of seeds from 1 to {MAX_SEEDS}")
    named = list(dict.fromkeys(table_names.replace(",", " ").split()))
    known = [*(name for name in params.all_tables if not name.endswith("latency")), "paragraph"]
    if unknown := [name for name in named if name not in known]:
        raise InputError(f"TABLE={unknown[0]}: not one of {', '.join(known)}")
    for dataset in [*short, *long]:
        is_long = dataset in long
        wanted = named or [*DEFAULT_TABLES, "paragraph"]
        if tables := [name for name in wanted if (name == "paragraph") == is_long]:
            run_seeds(dataset, tables, int(count), params)


def run_seeds(dataset: str, tables: Sequence[str], count: int, params: Params) -> None:
    """The first seed is the workspace's own, which DVC runs. Each is kept as soon as it has run."""
    paths, is_long = Paths(dataset), "paragraph" in tables
    first, *further = (SeedRun(dataset, params.seed + n, params) for n in range(count))
    if not (elsewhere := _run_elsewhere(first, tables, params)):
        reproduce_tables(params, dataset, tables)
        runs = {table: [first.keep(table, read_run(reader_of(), paths, table))] for table in tables}
    else:
        runs = {table: [run] for table, run in elsewhere.items()}
        if not all(seed.kept(table) for seed in further for table in tables):
            reproduce([f"{'corpus' if params.teacher_seed is None else 'teacher'}@{dataset}"])
    for seed, table in product(further, tables):
        if (run := seed.kept(table)) is None:
            seed.run_table(table)
            run = seed.keep(table, read_run(reader_of(), seed.paths, table))
        runs[table].append(run)
    show_seeds(paths, write_seeds(paths, params, runs))
    if is_long:
        call("python", "-m", "stages.paragraph_report", dataset)
    elif not elsewhere:  # the page shows the first seed's captions
        reproduce([f"thumbnails@{dataset}"])
        current = [*tables, *_current_parts(dataset, tables, params)]
        call("python", "-m", "stages.report", dataset, *current)


def _run_elsewhere(first: SeedRun, tables: Sequence[str], params: Params) -> dict[str, Run]:
    """The first seed's tables of the paper, if this clone has their scores but never ran them."""
    paths = Paths(first.paths.dataset)
    if not {*tables} <= params.tables.keys() - paths.our_tables:
        return {}
    own = {table: read_run(reader_of(), paths, table) for table in tables}
    if any(run.by_clip or not run.results for run in own.values()):
        return {}
    reproduce([f"fingerprint@{paths.dataset}", *["sample"] * (paths.dataset == "sample")])
    kept = {t: run for t in tables if (run := first.kept(t)) and run.results == own[t].results}
    return kept if kept.keys() == own.keys() else {}


def show_seeds(paths: Paths, rows: Results) -> None:
    print(paths.metrics / "seeds.json", for_terminal(rows, SHOWN), sep="\n")


def _current_parts(dataset: str, besides: Sequence[str], params: Params) -> list[str]:
    """The other tables, and `+examples`, that DVC would leave as they are."""
    paths = Paths(dataset)
    tables = [name for name in params.all_tables if name not in (*besides, *paths.our_tables)]
    stages = {n: table_stage(params, dataset, n) for n in tables if paths.table(n).exists()}
    stages |= {"+examples": f"examples@{dataset}"} if paths.examples.exists() else {}
    if not stages:
        return []
    with Repo() as repo:
        outdated = set(repo.status(list(stages.values()), with_deps=True))
        outdated.discard(f"fingerprint@{dataset}")
        return [
            part
            for part, stage in stages.items()
            if outdated.isdisjoint(s.addressing for s in repo.stage.collect(stage, with_deps=True))
        ]


if __name__ == "__main__":
    run(main)

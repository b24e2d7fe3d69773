"""A table's results, where DVC looks for them, and its means over seeds."""

import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alsonet.common.files import digest, write_json, write_text
from alsonet.common.records import StoredRecord
from alsonet.pipeline.paths import Paths, write_csv
from alsonet.pipeline.tables.plan import METRICS, Row, TablePlan, label_of
from alsonet.store.workspace import MAIN

Results = dict[str, dict[str, Any]]
SCORES = Path("metrics", "scores.json")  # all that `dvc metrics` and `dvc exp show` read


class SeedMeans(StoredRecord):
    table_digest: str | None  # of the workspace's own table, when these were gathered
    rows: Results


def save_means(paths: Paths, table: str, rows: Results) -> None:
    SeedMeans(table_digest=_digest(paths.table(table)), rows=rows).save(paths.seed_means(table))


def current_means(paths: Paths, table: str) -> Results | None:
    if not paths.seed_means(table).exists():
        return None
    means = SeedMeans.load(paths.seed_means(table))
    return means.rows if means.table_digest == _digest(paths.table(table)) else None


def shown_results(paths: Paths, table: str) -> Results:
    """Its means over seeds if it has current ones, and else its one seed."""
    return current_means(paths, table) or dict(json.loads(paths.table(table).read_bytes()))


def _digest(path: Path) -> str | None:
    return digest([path]) if path.exists() else None


def write_table(paths: Paths, table: str, results: Mapping[str, Mapping[str, object]]) -> None:
    """Its metrics and its plot. It also renews its rows among the scores that DVC shows."""
    write_json(paths.table(table), results)
    scored = {row: values for row, values in results.items() if "skipped" not in values}
    rows = [{"row": row, "label": label_of(table, row), **own} for row, own in scored.items()]
    write_csv(paths.plots / f"{table}.csv", rows)
    if paths.work == paths.shared and (own := _scores(paths, table)):  # no further seed's
        earlier = json.loads(SCORES.read_bytes()) if SCORES.exists() else {}
        write_json(SCORES, dict(sorted((earlier | own).items())))


def gather_scores(datasets: Iterable[str]) -> None:
    """Write them afresh, without those of the rows and datasets that have gone."""
    scores: dict[str, float] = {}
    for paths in map(Paths, datasets):
        for plan in sorted(paths.work.glob("settings/tables/*.json")):
            scores |= _scores(paths, plan.stem) if paths.table(plan.stem).exists() else {}
    write_json(SCORES, dict(sorted(scores.items())))


def _scores(paths: Paths, table: str) -> dict[str, float]:
    """CIDEr, and of ALSO-Net all four metrics."""
    plan = TablePlan.load(paths.settings(f"tables/{table}"))
    results, headline = json.loads(paths.table(table).read_bytes()), Row(model=MAIN).meaning
    return {
        f"{name} {METRICS[metric]}": results[row][metric]
        for row, name in plan.score_names.items()
        for metric in (METRICS if plan.rows[row].meaning == headline else ["cider"])
        if metric in results.get(row, ())
    }


def write_headline_clips(paths: Paths, clips: Iterable[str], by_clip: np.ndarray) -> None:
    """ALSO-Net's clip scores go into git, so that any clone can pair an experiment with them.

    The first line is a hash of the clips' names.
    """
    np.savetxt(text := io.StringIO(), by_clip, "%.6g", header=digest((), *clips))
    write_text(paths.headline_clips, text.getvalue())


def parse_headline_clips(text: str) -> tuple[str, np.ndarray]:
    return text.partition("\n")[0], np.loadtxt(io.StringIO(text), ndmin=2)

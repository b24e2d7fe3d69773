"""A table's results, where DVC looks for them, and its means over seeds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alsonet.common.files import digest, write_json
from alsonet.common.records import StoredRecord
from alsonet.pipeline.paths import Paths, write_csv

Results = dict[str, dict[str, Any]]
ROW_METRICS = ("bleu4", "meteor", "rouge_l", "cider")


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


def write_table(
    paths: Paths,
    table: str,
    results: Mapping[str, Mapping[str, object]],
    row_files: Mapping[str, str],
) -> None:
    """Its metrics, its plot, and under `rows/` the headline metrics of each row in `row_files`."""
    for row, file in row_files.items():
        metrics = {metric: results[row].get(metric) for metric in ROW_METRICS}
        write_json(paths.metrics / "rows" / file, metrics)
    write_json(paths.table(table), results)
    scored = [{"row": row, **values} for row, values in results.items() if "skipped" not in values]
    write_csv(paths.plots / f"{table}.csv", scored)

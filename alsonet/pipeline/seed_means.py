"""A table's means over seeds, kept beside the table for as long as that stays the same."""

import json
from pathlib import Path
from typing import Any

from alsonet.common.files import digest
from alsonet.common.records import StoredRecord
from alsonet.pipeline.stage_files import Paths

Results = dict[str, dict[str, Any]]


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

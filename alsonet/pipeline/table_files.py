"""Write a table's results where DVC looks for them."""

from collections.abc import Mapping

from alsonet.common.files import write_json
from alsonet.pipeline.outdated_page import mark_outdated
from alsonet.pipeline.stage_files import Paths, write_csv

ROW_METRICS = ("bleu4", "meteor", "rouge_l", "cider")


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
    mark_outdated(paths)

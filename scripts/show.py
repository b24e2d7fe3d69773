"""Print tables in the terminal, and write them as LaTeX and Markdown.

Usage: python -m scripts.show TABLE@DATASET...
"""

import json

from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.inputs import text_table
from alsonet.pipeline.report.tables import features_note, for_terminal, row_notes
from alsonet.pipeline.report.writers import write_for_papers
from alsonet.pipeline.table_files import ROW_METRICS, current_means, shown_results

SHOWN = [*ROW_METRICS, "cider_diff", "fragments", "r4", "latency_ms", "seeds"]


def main(*targets: str) -> None:
    for table, dataset in (target.split("@") for target in targets):
        table = table.replace("paragraph_report", "paragraph")
        path, rows = Paths(dataset).table(table), shown_results(Paths(dataset), table)
        if current_means(Paths(dataset), table):
            path = Paths(dataset).seed_means(table)
        print(path, for_terminal(rows, SHOWN), *row_notes(rows), sep="\n")
        print(features_note(json.loads(Paths(dataset).backbones.read_bytes())))
        if table != "paragraph":  # whose stage has written them
            write_for_papers(folder := Paths(dataset).report, text_table(Paths(dataset), table))
            print(f"As LaTeX and Markdown: {folder / table}.tex and .md")


if __name__ == "__main__":
    run(main)

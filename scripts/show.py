"""Print tables in the terminal. Usage: python -m scripts.show TABLE@DATASET..."""

import json

import pandas as pd

from alsonet.pipeline.seed_means import current_means, shown_results
from alsonet.pipeline.stage_files import Paths, run
from alsonet.report.tables import HEADINGS, cell, features_note, row_notes

SHOWN = (
    "bleu4",
    "meteor",
    "rouge_l",
    "cider",
    "cider_diff",
    "fragments",
    "r4",
    "latency_ms",
    "seeds",
)


def main(*targets: str) -> None:
    for table, dataset in (target.split("@") for target in targets):
        table = table.replace("paragraph_report", "paragraph")
        path, rows = Paths(dataset).table(table), shown_results(Paths(dataset), table)
        if current_means(Paths(dataset), table):
            path = Paths(dataset).seed_means(table)
        columns = {
            HEADINGS[metric]: [cell(values, metric) for values in rows.values()]
            for metric in SHOWN
            if any(metric in values for values in rows.values())
        }
        print(f"{path}\n{pd.DataFrame(columns, list(rows)).to_string()}")
        for note in row_notes(rows):
            print(note)
        print(features_note(json.loads(Paths(dataset).backbones.read_bytes())))


if __name__ == "__main__":
    run(main)

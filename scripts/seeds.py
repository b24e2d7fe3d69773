"""Write each table's means over seeds, and `metrics/DATASET/seeds.json`.

Usage: python -m scripts.seeds [DATASET...] gathers this commit's experiments.
"""

import pandas as pd

from alsonet.pipeline.params import PARAMS, Params
from alsonet.pipeline.seed_means import Results
from alsonet.pipeline.seeds import experiment_runs, write_seeds
from alsonet.pipeline.stage_files import Paths, read_yaml, run
from alsonet.report.tables import HEADINGS, cell

SHOWN = ("seeds", "cider", "cider_std", "cider_diff")


def main(*datasets: str) -> None:
    params = read_yaml()
    for dataset in " ".join(datasets).replace(",", " ").split() or params["datasets"]:
        paths = Paths(dataset)
        runs = experiment_runs(paths, params)
        show_seeds(paths, write_seeds(paths, Params.parse(params, PARAMS), runs))


def show_seeds(paths: Paths, rows: Results) -> None:
    columns = {HEADINGS[m]: [cell(values, m) for values in rows.values()] for m in SHOWN}
    print(f"{paths.metrics / 'seeds.json'}\n{pd.DataFrame(columns, list(rows)).to_string()}")


if __name__ == "__main__":
    run(main)

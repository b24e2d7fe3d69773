"""Decode and score every row of one table."""

from alsonet.common.files import write_json
from alsonet.experiments.rows import run_table
from alsonet.experiments.table_plan import TablePlan
from alsonet.model.cpu import tune_cpu
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from stages.common import Paths, run, write_csv

ROW_METRICS = ("bleu4", "meteor", "rouge_l", "cider")


def main(dataset: str, table: str) -> None:
    tune_cpu()
    paths = Paths(dataset)
    plan = TablePlan.load(paths.settings(f"tables/{table}"))
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    results, captions = run_table(plan, paths.models, corpus, features)
    for row, by_clip in captions.items():
        write_json(paths.work / "captions" / table / f"{row}.json", by_clip)
    for row in plan.own_rows:
        metrics = {metric: results[row].get(metric) for metric in ROW_METRICS}
        write_json(paths.metrics / "rows" / f"{row}.json", metrics)
    write_json(paths.metrics / f"{table}.json", results)
    write_csv(paths.plots / f"{table}.csv", [{"row": row, **results[row]} for row in captions])


if __name__ == "__main__":
    run(main)

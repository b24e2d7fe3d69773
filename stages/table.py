"""Decode and score every row of one table."""

from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.evaluation.intervals import save_clip_scores
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.table_files import write_table
from alsonet.pipeline.table_plan import TablePlan
from alsonet.pipeline.tables import run_table
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features


def main(dataset: str, table: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    plan = TablePlan.load(paths.settings(f"tables/{table}"))
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    results, captions, scores = run_table(plan, paths, corpus, features)
    for row, by_clip in captions.items():
        write_json(paths.captions(table, row), by_clip)
        save_clip_scores(paths.clip_scores(table, row), scores[row].by_clip)
    write_table(paths, table, results, plan.row_files)


if __name__ == "__main__":
    run(main)

"""Decode and score every row of one table."""

from alsonet.common.devices import announce
from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.evaluation.intervals import save_clip_scores
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.tables.files import write_headline_clips, write_table
from alsonet.pipeline.tables.plan import HEADLINE, TablePlan
from alsonet.pipeline.tables.scoring import run_table
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.store.workspace import MAIN


def main(dataset: str, table: str) -> None:
    tune_cpu()
    announce()
    paths = Paths(dataset)
    plan = TablePlan.load(paths.settings(f"tables/{table}"))
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    results, captions, scores = run_table(plan, paths, corpus, features, table in paths.our_tables)
    for row, by_clip in captions.items():
        write_json(paths.captions(table, row), by_clip)
        save_clip_scores(paths.clip_scores(table, row), scores[row].by_clip)
    write_table(paths, table, results)
    if table == HEADLINE:
        write_headline_clips(paths, captions[MAIN], scores[MAIN].by_clip)


if __name__ == "__main__":
    run(main)

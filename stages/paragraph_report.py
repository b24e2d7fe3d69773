"""Write a paragraph dataset's results page, and Table 4 as LaTeX and Markdown."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from alsonet.common.figures import save_figure, use_style
from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.paragraph.settings import BASELINE, MODELS
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.figures import curves_figure
from alsonet.pipeline.report.findings import findings_table
from alsonet.pipeline.report.inputs import PARAGRAPH_TABLE, choose_examples, measured, overview
from alsonet.pipeline.report.tables import results_table
from alsonet.pipeline.report.writers import write_report
from alsonet.pipeline.table_files import shown_results

ONE_SPLIT = " There is no test split: the validation videos both chose the epoch and are scored."


def main(dataset: str) -> None:
    paths = Paths(dataset)
    corpus = ParagraphCorpus.load(paths.corpus)
    results, about = shown_results(paths, "paragraph"), overview(paths, corpus)
    table = results_table(dataset, "paragraph", results, about.backbones, BASELINE)
    if not corpus.test:
        table = replace(table, note=table.note + ONE_SPLIT)
    tables = [findings_table({dataset: measured(paths, {"paragraph": PARAGRAPH_TABLE})}), table]

    use_style()
    curves = paths.plots / "training.png"
    save_figure(curves_figure({row: pd.read_csv(paths.curves(row)) for row in MODELS}), curves)
    with tempfile.TemporaryDirectory() as frames:
        chosen = choose_examples(paths, corpus, Path(frames))
        examples = about.model_copy(update={"examples": chosen})
        write_report(paths.report, tables, {"Training curves": curves}, examples, Path(frames))


if __name__ == "__main__":
    run(main)

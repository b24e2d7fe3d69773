"""Draw the figures, and write the results page and each table as LaTeX and Markdown.

After the dataset may come the tables to show, and `+examples`. By default it shows them all.
"""

import pandas as pd

from alsonet.common.figures import save_figure, use_style
from alsonet.pipeline.paths import Paths, read_yaml, run
from alsonet.pipeline.report.examples import Examples
from alsonet.pipeline.report.figures import (
    attention_figure,
    captions_figure,
    curves_figure,
    latency_figure,
    sweep_figure,
    template_figure,
)
from alsonet.pipeline.report.findings import findings_table
from alsonet.pipeline.report.inputs import clip_sheet, measured, overview, table_clips, text_table
from alsonet.pipeline.report.tables import TITLES
from alsonet.pipeline.report.writers import write_report
from alsonet.pipeline.table_files import shown_results
from alsonet.pipeline.table_plan import TablePlan
from alsonet.store.corpus import Corpus

FIGURE_TITLES = {
    "figure5": "Fig. 5: scores against lambda2, with 95% intervals",
    "figure6": "Fig. 6: latency",
    "figure7": "Fig. 7: cross-attention on appearance and on motion",
    "figure8": "Fig. 8: frames and captions",
    "figure9": "Fig. 9: template, caption and confidence",
    "training": "Training curves",
}


def main(dataset: str, *parts: str) -> None:
    paths = Paths(dataset)
    corpus = Corpus.load(paths.corpus)
    plans = {file.stem: TablePlan.load(file) for file in paths.work.glob("settings/tables/*.json")}
    names = [name for name in TITLES if name in plans] + sorted(plans.keys() - TITLES.keys())
    results = {name: shown_results(paths, name) for name in names if name in parts or not parts}
    examples = overview(paths, corpus)
    if "+examples" in parts or not parts:
        examples = Examples.load(paths.examples / "examples.json")

    use_style()
    figures = {}
    if "lambda2" in results:
        figures["figure5"] = sweep_figure(results["lambda2"])
    if "latency" in results:
        figures["figure6"] = latency_figure(results["latency"])
    if shown := examples.examples[:: max(1, len(examples.examples) // 4)][:4]:
        figures["figure7"] = attention_figure(shown)
        figures["figure8"] = captions_figure(shown, paths.examples)
        figures["figure9"] = template_figure(shown)
    if "comparison" in results:
        curves = {model: pd.read_csv(paths.curves(model)) for model in ("ar", "nacf", "alsonet")}
        figures["training"] = curves_figure(curves)
    for name, figure in figures.items():
        save_figure(figure, paths.plots / f"{name}.png")

    tables = [text_table(paths, name) for name in results]
    findings = findings_table({dataset: measured(paths, {name: plans[name] for name in results})})
    tables = [findings, *tables] if findings.rows else tables
    pictures = {FIGURE_TITLES[name]: paths.plots / f"{name}.png" for name in figures}
    clips = {name: table_clips(paths, name, plans[name]) for name in results}
    sheet = clip_sheet(paths, corpus, clips)
    linked = read_yaml()["paragraph_datasets"] or []
    write_report(paths.report, tables, pictures, examples, paths.examples, sheet, linked)


if __name__ == "__main__":
    run(main)

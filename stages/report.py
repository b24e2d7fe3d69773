"""Draw the figures, and write the results page and each table as LaTeX and Markdown."""

import json

import pandas as pd

from alsonet.pipeline.stage_files import Paths, run
from alsonet.pipeline.table_plan import TablePlan
from alsonet.report.example_figures import attention_figure, captions_figure, template_figure
from alsonet.report.result_figures import curves_figure, latency_figure, sweep_figure
from alsonet.report.style import save_figure, use_style
from alsonet.report.tables import TITLES, results_table
from alsonet.report.writers import write_report
from alsonet.store.examples import Examples

FIGURE_TITLES = {
    "figure5": "Fig. 5: scores against lambda2, with 95% intervals",
    "figure6": "Fig. 6: latency",
    "figure7": "Fig. 7: cross-attention on appearance and on motion",
    "figure8": "Fig. 8: frames and captions",
    "figure9": "Fig. 9: template, caption and confidence",
    "training": "Training curves",
}


def main(dataset: str) -> None:
    paths = Paths(dataset)
    plans = {file.stem: TablePlan.load(file) for file in paths.work.glob("settings/tables/*.json")}
    names = [name for name in TITLES if name in plans] + sorted(plans.keys() - TITLES.keys())
    results = {name: json.loads((paths.metrics / f"{name}.json").read_bytes()) for name in names}
    frames = paths.work / "examples"
    examples = Examples.load(frames / "examples.json")
    shown = examples.examples[:: max(1, len(examples.examples) // 4)][:4]
    curves = {model: pd.read_csv(paths.curves(model)) for model in ("ar", "nacf", "alsonet")}

    use_style()
    figures = {
        "figure5": sweep_figure(results["lambda2"]),
        "figure6": latency_figure(results["latency"]),
        "figure7": attention_figure(shown),
        "figure8": captions_figure(shown, frames),
        "figure9": template_figure(shown),
        "training": curves_figure(curves),
    }
    for name, figure in figures.items():
        save_figure(figure, paths.plots / f"{name}.png")

    tables = [
        results_table(
            dataset, name, rows, examples.backbones, plans[name].baseline, plans[name].own_baselines
        )
        for name, rows in results.items()
    ]
    pictures = {title: paths.plots / f"{name}.png" for name, title in FIGURE_TITLES.items()}
    write_report(paths.report, tables, pictures, examples, frames)


if __name__ == "__main__":
    run(main)

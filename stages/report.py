"""Draw the figures, and write the results page and each table as LaTeX and Markdown.

After the dataset may come the tables to show, and `+examples`. By default it shows all but those
of our own models.
"""

from alsonet.captioning.figure_style import save_figure, use_style
from alsonet.pipeline.paths import Paths, read_yaml, run
from alsonet.pipeline.report.examples import Examples
from alsonet.pipeline.report.figures import (
    attention_figure,
    captions_figure,
    latency_figure,
    sweep_figure,
    template_figure,
)
from alsonet.pipeline.report.page import (
    about,
    clip_sheet,
    table_clips,
    text_tables,
    write_page,
)
from alsonet.pipeline.report.tables import TITLES
from alsonet.pipeline.report.writers import Page
from alsonet.pipeline.tables.files import shown_results
from alsonet.pipeline.tables.plan import TablePlan
from alsonet.store.corpus import Corpus

FIGURE_TITLES = {
    "figure5": "Fig. 5: scores against lambda2, with 95% intervals",
    "figure6": "Fig. 6: latency",
    "figure7": "Fig. 7: cross-attention on appearance and on motion",
    "figure8": "Fig. 8: frames and captions",
    "figure9": "Fig. 9: template, caption and confidence",
}


def main(dataset: str, *parts: str) -> None:
    paths = Paths(dataset)
    corpus = Corpus.load(paths.corpus)
    known = {file.stem: file for file in sorted(paths.work.glob("settings/tables/*.json"))}
    wanted = set(parts) or {*known, "+examples"} - paths.our_tables
    plans = {name: TablePlan.load(known[name]) for name in TITLES | known if name in wanted}
    examples = (
        Examples.load(paths.examples / "examples.json").examples if "+examples" in wanted else []
    )

    use_style()
    figures = {}
    if "lambda2" in plans:
        figures["figure5"] = sweep_figure(shown_results(paths, "lambda2"))
    if "latency" in plans:
        figures["figure6"] = latency_figure(shown_results(paths, "latency"))
    if shown := examples[:: max(1, len(examples) // 4)][:4]:
        figures["figure7"] = attention_figure(shown)
        figures["figure8"] = captions_figure(shown, paths.examples)
        figures["figure9"] = template_figure(shown)
    for name, figure in figures.items():
        save_figure(figure, paths.plots / f"{name}.png")

    page = Page(
        f"ALSO-Net on {dataset}",
        about(paths, corpus),
        text_tables(paths, plans),
        figures={FIGURE_TITLES[name]: paths.plots / f"{name}.png" for name in figures},
        sheet=clip_sheet(
            paths, corpus, {n: table_clips(paths, n, plan) for n, plan in plans.items()}
        ),
        examples=examples,
        frames=paths.examples,
        paragraph_datasets=read_yaml()["paragraph_datasets"] or [],
    )
    models = [model for plan in plans.values() for model in plan.trained_models(with_ours=False)]
    curves = {model: paths.plots / "curves" / f"{model}.csv" for model in models}
    write_page(paths, page, plans, curves, drawn=("ar", "nacf", "alsonet"))


if __name__ == "__main__":
    run(main)

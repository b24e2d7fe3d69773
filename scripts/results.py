"""The committed results on real video, from `metrics/` alone: it needs no data, and trains nothing.

Usage: python -m scripts.results page|findings. The second prints the findings as Markdown.
"""

from pathlib import Path

from alsonet.captioning.figure_style import save_figure, use_style
from alsonet.pipeline.params import PARAGRAPH_TABLE, Params
from alsonet.pipeline.paths import SAMPLES, Paths, run
from alsonet.pipeline.report.figures import findings_figure
from alsonet.pipeline.report.findings import Measurement, findings_table, measurements
from alsonet.pipeline.report.page import measured, text_tables
from alsonet.pipeline.report.tables import PAPER_TABLES
from alsonet.pipeline.report.writers import Page, to_markdown, write_report
from alsonet.pipeline.tables.plan import Table

FOLDER, PICTURE = Path("reports", "_real"), Path("plots", "findings.png")
LONGER = {"msrvtt-frames": "msrvtt-long"}  # the same clips, with more training
ABOUT = [
    "These are the results under metrics/, on parts of the paper's datasets."
    " docs/results.md says which clips those are, and how each result was made.",
]


def real_tables() -> dict[str, dict[str, Table]]:
    """For each real dataset, the tables that it has."""
    plans = Params.read().tables | {"paragraph": PARAGRAPH_TABLE}
    names = (folder.name for folder in sorted(Path("metrics").glob("*/")))
    return {
        dataset: {name: plan for name, plan in plans.items() if Paths(dataset).table(name).exists()}
        for dataset in names
        if dataset not in SAMPLES
    }


def real_findings() -> list[Measurement]:
    """A short recipe stands only for the findings that its long one has not tried."""
    found = measurements({name: measured(Paths(name), own) for name, own in real_tables().items()})
    tried = {(each.change, each.on) for each in found}
    return [each for each in found if (each.change, LONGER.get(each.on)) not in tried]


def findings_as_markdown() -> str:
    return to_markdown(findings_table(real_findings()))


def write_page() -> None:
    use_style()
    save_figure(findings_figure(findings := real_findings()), PICTURE)
    tables = [
        table.of_dataset(dataset)
        for dataset, plans in real_tables().items()
        for table in text_tables(Paths(dataset), {n: plans[n] for n in PAPER_TABLES if n in plans})
    ]
    page = Page("ALSO-Net on real video", ABOUT, [findings_table(findings), *tables], PICTURE)
    write_report(FOLDER, page)


if __name__ == "__main__":
    run(lambda what: write_page() if what == "page" else print(findings_as_markdown(), end=""))

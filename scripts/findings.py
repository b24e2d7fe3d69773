"""Print the paper's findings on every real dataset under `metrics/`, as Markdown.

Usage: python -m scripts.findings
"""

from pathlib import Path

from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import SAMPLES, Paths, run
from alsonet.pipeline.report.findings import findings_table
from alsonet.pipeline.report.inputs import PARAGRAPH_TABLE, measured
from alsonet.pipeline.report.writers import to_markdown


def as_markdown() -> str:
    plans, datasets = Params.read().tables | {"paragraph": PARAGRAPH_TABLE}, {}
    for paths in (Paths(folder.name) for folder in sorted(Path("metrics").glob("*/"))):
        if paths.dataset not in SAMPLES:
            made = {name: plan for name, plan in plans.items() if paths.table(name).exists()}
            datasets[paths.dataset] = measured(paths, made)
    return to_markdown(findings_table(datasets))


if __name__ == "__main__":
    run(lambda: print(as_markdown(), end=""))

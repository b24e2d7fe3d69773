"""Write a paragraph dataset's results page, and Table 4 as LaTeX and Markdown."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from alsonet.experiments.table_plan import Row, Table
from alsonet.paragraph.records import ParagraphCorpus
from alsonet.paragraph.settings import BASELINE, ROWS
from alsonet.report.result_figures import curves_figure
from alsonet.report.style import save_figure, use_style
from alsonet.report.tables import results_table
from alsonet.report.writers import write_report
from alsonet.store.examples import Example, Examples, Trace
from alsonet.store.inventory import Inventory
from alsonet.video.frames import film_strip
from stages.common import Paths, run

SHOWN_VIDEOS, FRAMES = 8, 6
ONE_SPLIT = " There is no test split: the validation videos both chose the epoch and are scored."


def main(dataset: str) -> None:
    paths = Paths(dataset)
    corpus, backbones = ParagraphCorpus.load(paths.corpus), json.loads(paths.backbones.read_bytes())
    plan = Table(baseline=BASELINE, rows={row: Row(model=row) for row in ROWS})
    results = json.loads((paths.metrics / "paragraph.json").read_bytes())
    table = results_table(dataset, "paragraph", plan, results, backbones)
    if not corpus.test:
        table = replace(table, note=table.note + ONE_SPLIT)

    use_style()
    curves = paths.plots / "training.png"
    save_figure(curves_figure({row: pd.read_csv(paths.curves(row)) for row in ROWS}), curves)
    with tempfile.TemporaryDirectory() as frames:
        examples = Examples(
            backbones=backbones,
            clip_counts={s: len(getattr(corpus, s)) for s in ("train", "val", "test")},
            examples=choose_examples(paths, corpus, Path(frames)),
        )
        write_report(paths.report, [table], {"Training curves": curves}, examples, Path(frames))


def choose_examples(paths: Paths, corpus: ParagraphCorpus, frames: Path) -> list[Example]:
    names, videos = list(corpus.reported), Inventory.load(paths.inventory).videos
    written = {row: json.loads(paths.captions("paragraph", row).read_bytes()) for row in ROWS}
    examples = []
    for number, name in enumerate(names[:: max(1, len(names) // SHOWN_VIDEOS)][:SHOWN_VIDEOS]):
        picture = f"frames{number}.jpg" if name in videos else None
        if picture:
            film_strip(videos[name], FRAMES, (120, 90)).save(frames / picture)
        traces = {
            row: Trace(words=[event["sentence"] for event in submission["results"][name]])
            for row, submission in written.items()
        }
        references = corpus.reported[name].references
        examples.append(Example(clip=name, references=references, frames=picture, traces=traces))
    return examples


if __name__ == "__main__":
    run(main)

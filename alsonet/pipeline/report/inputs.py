"""What a results page shows besides the tables, read from the stages' outputs."""

import json
from collections.abc import Mapping
from pathlib import Path

from alsonet.evaluation.intervals import CIDER, parse_clip_scores
from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.paragraph.settings import BASELINE, ROWS
from alsonet.pipeline.paths import Paths
from alsonet.pipeline.report.examples import Example, Examples, Trace
from alsonet.pipeline.report.findings import Measured
from alsonet.pipeline.report.tables import TextTable, results_table
from alsonet.pipeline.report.writers import ClipSheet, RowClips
from alsonet.pipeline.table_files import shown_results
from alsonet.pipeline.table_plan import Row, Table, TablePlan
from alsonet.store.corpus import Corpus
from alsonet.store.workspace import Inventory
from alsonet.video.frames import film_strip

SHOWN_VIDEOS, FRAMES = 8, 6
PARAGRAPH_TABLE = Table(baseline=BASELINE, rows={row: Row(model=row) for row in ROWS})


def overview(paths: Paths, corpus: Corpus | ParagraphCorpus) -> Examples:
    """The dataset's size and backbones, with no example."""
    return Examples(
        backbones=json.loads(paths.backbones.read_bytes()),
        clip_counts={split: len(getattr(corpus, split)) for split in ("train", "val", "test")},
        examples=[],
    )


def text_table(paths: Paths, name: str) -> TextTable:
    """Of a table of clips."""
    plan, backbones = TablePlan.load(paths.settings(f"tables/{name}")), paths.backbones.read_bytes()
    rows, baselines = shown_results(paths, name), (plan.baseline, plan.own_baselines)
    return results_table(paths.dataset, name, rows, json.loads(backbones), *baselines)


def measured(paths: Paths, tables: Mapping[str, Table]) -> dict[str, Measured]:
    return {
        name: Measured(shown_results(paths, name), {r: table.baseline_of(r) for r in table.rows})
        for name, table in tables.items()
    }


def table_clips(paths: Paths, name: str, table: Table) -> dict[str, RowClips]:
    """Of the rows that were not skipped."""
    return {
        row: RowClips(
            list(json.loads(paths.captions(name, row).read_bytes()).values()),
            parse_clip_scores(paths.clip_scores(name, row).read_bytes())[:, CIDER].tolist(),
            table.baseline_of(row),
        )
        for row in table.rows
        if paths.clip_scores(name, row).exists()
    }


def clip_sheet(
    paths: Paths, corpus: Corpus, tables: Mapping[str, dict[str, RowClips]]
) -> ClipSheet:
    frames = json.loads(paths.thumbnails.read_bytes()) if paths.thumbnails.exists() else {}
    return ClipSheet(
        clips=list(corpus.test),
        references=[list(dict.fromkeys(clip.references)) for clip in corpus.test.values()],
        frames=[frames.get(clip) for clip in corpus.test],
        tables={name: rows for name, rows in tables.items() if rows},
    )


def choose_examples(paths: Paths, corpus: ParagraphCorpus, frames: Path) -> list[Example]:
    names, videos = list(corpus.reported), Inventory.load(paths.inventory).videos
    files = {row: paths.captions("paragraph", row) for row in ROWS}
    written = {row: json.loads(file.read_bytes()) for row, file in files.items() if file.exists()}
    examples = []
    for number, name in enumerate(names[:: max(1, len(names) // SHOWN_VIDEOS)][:SHOWN_VIDEOS]):
        picture = f"frames{number}.jpg" if name in videos and videos[name].exists() else None
        if picture:
            film_strip(videos[name], FRAMES, (120, 90)).save(frames / picture)
        traces = {
            row: Trace(words=[event["sentence"] for event in submission["results"][name]])
            for row, submission in written.items()
        }
        references = corpus.reported[name].references
        examples.append(Example(clip=name, references=references, frames=picture, traces=traces))
    return examples

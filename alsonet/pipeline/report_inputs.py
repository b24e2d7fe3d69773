"""What a results page shows besides the tables, read from the stages' outputs."""

import json
from collections.abc import Mapping

from alsonet.pipeline.stage_files import Paths
from alsonet.pipeline.table_plan import Table
from alsonet.report.clips import ClipSheet, RowClips
from alsonet.store.clip_scores import CIDER, parse_clip_scores
from alsonet.store.corpus import Corpus
from alsonet.store.examples import Examples


def overview(paths: Paths, corpus: Corpus) -> Examples:
    """The dataset's size and backbones, with no example."""
    return Examples(
        backbones=json.loads(paths.backbones.read_bytes()),
        clip_counts={split: len(getattr(corpus, split)) for split in ("train", "val", "test")},
        examples=[],
    )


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

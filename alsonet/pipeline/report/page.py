"""Put a dataset's results page together, from the stages' outputs."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from alsonet.captioning.figure_style import save_figure
from alsonet.evaluation.intervals import CIDER, parse_clip_scores
from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.pipeline.commit import changed_settings, commit_name
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import SAMPLES, Paths, write_csv
from alsonet.pipeline.report.figures import curves_figure, findings_figure
from alsonet.pipeline.report.findings import Measured, findings_table, measurements
from alsonet.pipeline.report.tables import TextTable, features_note, results_table
from alsonet.pipeline.report.writers import ClipSheet, Page, RowClips, write_report
from alsonet.pipeline.tables.files import Results, shown_results
from alsonet.pipeline.tables.plan import Table, TablePlan
from alsonet.store.corpus import Corpus

GENERATED = "The clips are generated. They show that the pipeline works, not that the method does."


def about(paths: Paths, corpus: Corpus | ParagraphCorpus) -> list[str]:
    """The dataset's size and backbones, and the settings that differ from the commit's."""
    counts = (f"{len(getattr(corpus, split))} {split}" for split in ("train", "val", "test"))
    paragraphs = [GENERATED] * (paths.dataset in SAMPLES) + [
        f"Clips: {', '.join(counts)}. Scores are on the {'test' if corpus.test else 'val'} clips,"
        f" times 100. {features_note(json.loads(paths.backbones.read_bytes()))}"
    ]
    if changes := "; ".join(changed_settings(paths.dataset)):
        paragraphs.append(f"Settings that differ from commit {commit_name()}: {changes}.")
    elif name := commit_name():
        paragraphs.append(f"The settings are those of commit {name}.")
    return paragraphs


def text_table(
    paths: Paths, name: str, plan: Table | None = None, times: Results | None = None
) -> TextTable:
    """`times` are those of Table 6's decoders."""
    plan = plan or TablePlan.load(paths.settings(f"tables/{name}"))
    rows = {
        row: (times or {}).get(row, {}) | own for row, own in shown_results(paths, name).items()
    }
    backbones, parts = json.loads(paths.backbones.read_bytes()), None
    if name == "ablation":
        params = Params.read()
        parts = {key: params.losses_of(paths.dataset, row.model) for key, row in plan.rows.items()}
    return results_table(
        paths.dataset, name, rows, backbones, plan.baseline, plan.own_baselines, parts
    )


def text_tables(paths: Paths, plans: Mapping[str, Table]) -> list[TextTable]:
    """As in the paper, Table 6 also has the times."""
    times = shown_results(paths, "latency") if "latency" in plans else None
    return [
        text_table(paths, name, plan, times if name == "decoding" else None)
        for name, plan in plans.items()
    ]


def write_page(
    paths: Paths,
    page: Page,
    plans: Mapping[str, Table],
    curve_files: Mapping[str, Path],
    drawn: Sequence[str],
) -> None:
    """Add the findings, and the training curves of the models `drawn`.

    The curves that all models have go into one file, for one chart of `dvc plots show`.
    """
    curves = {model: pd.read_csv(file) for model, file in curve_files.items() if file.exists()}
    rows = [
        {"model": model, **row}
        for model, own in curves.items()
        for row in own[own.curve.isin(["total", "validation_cider"])].to_dict("records")
    ]
    write_csv(paths.plots / "training.csv", rows)
    with tempfile.TemporaryDirectory() as folder:
        if shown := {model: curves[model] for model in drawn if model in curves}:
            save_figure(curves_figure(shown), picture := Path(folder, "training.png"))
            page = replace(page, figures={**page.figures, "Training curves": picture})
        if found := measurements({paths.dataset: measured(paths, plans)}):
            save_figure(findings_figure(found), picture := Path(folder, "findings.png"))
            page = replace(page, tables=[findings_table(found), *page.tables], findings=picture)
        write_report(paths.report, page)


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

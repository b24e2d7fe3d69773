"""Compare a table's captions in two experiments or commits, clip by clip.

Usage: python -m scripts.compare FIRST SECOND TABLE [DATASET...]
"""

import json
from dataclasses import replace
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.evaluation.intervals import CIDER, intervals
from alsonet.evaluation.scores import score_systems
from alsonet.pipeline.params import Params
from alsonet.pipeline.paths import Paths, run
from alsonet.pipeline.report.page import about, clip_sheet
from alsonet.pipeline.report.tables import for_terminal, results_table
from alsonet.pipeline.report.writers import Page, RowClips, write_report
from alsonet.pipeline.seeds import reader_of
from alsonet.store.corpus import Corpus

REPORTS = Path("reports", "_compared")  # no dataset's name starts so


def main(first: str, second: str, table: str, *datasets: str) -> None:
    params = Params.read()
    known = [name for name in params.all_tables if not name.endswith("latency")]
    if table not in known:
        raise InputError(f"TABLE={table}: not one of {', '.join(known)}")
    for dataset in " ".join(datasets).replace(",", " ").split() or params.datasets:
        paths, rows = Paths(dataset), list(params.all_tables[table].rows)
        before, after = (_captions(revision, paths, table, rows) for revision in (first, second))
        same = [row for row in before if before[row] == after.get(row)]
        if same:
            print(f"{dataset}: the same captions in {first} and {second}: {', '.join(same)}")
        if changed := [row for row in before if row in after and row not in same]:
            systems = {
                f"{row} ({revision})": captions[row]
                for row in changed
                for revision, captions in [(first, before), (second, after)]
            }
            _compare(paths, table, systems, {f"{r} ({second})": f"{r} ({first})" for r in changed})


def _captions(
    revision: str, paths: Paths, table: str, rows: list[str]
) -> dict[str, dict[str, str]]:
    read = reader_of(revision)
    found = {row: json.loads(each) for row in rows if (each := read(paths.captions(table, row)))}
    if not found:
        raise InputError(
            f"{revision}: has no captions of {table} for {paths.dataset};"
            " that table did not run there, or DVC's cache lacks it"
        )
    return found


def _compare(
    paths: Paths, table: str, systems: dict[str, dict[str, str]], baselines: dict[str, str]
) -> None:
    corpus = Corpus.load(paths.corpus)
    if others := [name for name, found in systems.items() if found.keys() != corpus.test.keys()]:
        raise InputError(f"{paths.corpus}: {others[0]} captioned other test clips than these")
    scores = score_systems(systems, {name: clip.references for name, clip in corpus.test.items()})
    results = {
        name: own.summary
        | intervals(own.by_clip, scores[baselines[name]].by_clip if name in baselines else None)
        for name, own in scores.items()
    }
    print(for_terminal(results, ("cider", "cider_diff", "bleu4_diff")))

    rows = {
        name: RowClips(
            [systems[name][clip] for clip in corpus.test],
            own.by_clip[:, CIDER].tolist(),
            baselines.get(name, name),
        )
        for name, own in scores.items()
    }
    backbones = json.loads(paths.backbones.read_bytes())
    text = results_table(paths.dataset, "compared", results, backbones, None, baselines)
    text = replace(text, name=table, title=f"The rows of {table} whose captions differ")
    sheet = clip_sheet(paths, corpus, {table: rows})
    page = Page(f"Two runs on {paths.dataset}", about(paths, corpus), [text], sheet=sheet)
    write_report(REPORTS / paths.dataset, page)


if __name__ == "__main__":
    run(main)

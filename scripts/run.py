"""Have DVC make a model, a table or all of the paper's, and show the result.

Usage: python -m scripts.run WHAT [DATASET...]. With no dataset, those of `params.yaml`.
WHAT is `all`, `model`, `distilled` or a table's name.
"""

import io
import json
import os
import sys
from collections.abc import Sequence

from ruamel.yaml import YAML

from alsonet.common.errors import InputError
from alsonet.common.files import read_text, write_text
from alsonet.data.msvd_download import download_msvd
from alsonet.pipeline.params import Params, resolve_paragraphs
from alsonet.pipeline.paths import PARAMS, Paths, run
from alsonet.pipeline.report.page import text_table
from alsonet.pipeline.report.tables import features_note, for_terminal, row_notes
from alsonet.pipeline.report.writers import write_for_papers
from alsonet.pipeline.running import call, reproduce, reproduce_tables
from alsonet.pipeline.tables.files import current_means, shown_results
from alsonet.pipeline.tables.plan import METRICS
from alsonet.store.workspace import DISTILLED, PLUS

PUBLISHED_PARAGRAPHS = ("activitynet", "youcook2")
SHOWN = [*METRICS, "cider_diff", "fragments", "r4", "latency_ms", "seeds"]
MODELS = {"model": (PLUS, ["plus@{}", "assemble@{}-ar"]), "distilled": (DISTILLED, ["distil@{}"])}


def main(what: str, *names: str) -> None:
    params = Params.read()
    if what not in ("all", "paragraph", *MODELS, *params.all_tables):
        known = ", ".join(params.extra_tables | params.our_extra_tables) or "none"
        raise InputError(f"{PARAMS}: extra_tables has no table '{what}' (it has: {known})")
    short, long = choose_datasets(params, names, what)
    pages = [f"paragraph_report@{dataset}" for dataset in long]
    if what == "all":
        reproduce([*(f"report@{dataset}" for dataset in short), *pages])
        if short:
            call("python", "-m", "stages.scores", *short)
    elif what == "paragraph":
        reproduce(pages)
    elif what in MODELS:
        model, stages = MODELS[what]
        reproduce([stage.format(dataset) for dataset in short for stage in stages])
        for folder in (Paths(dataset).models / model for dataset in short):
            print(f"The model is {folder} (its README.md gives its data, score and limits)")
    else:
        for dataset in short:
            reproduce_tables(params, dataset, [what])
            show(Paths(dataset), what)
    for dataset in long if what == "paragraph" or not short else ():
        show(Paths(dataset), "paragraph")


def choose_datasets(params: Params, names: Sequence[str], what: str) -> tuple[list[str], list[str]]:
    """Those of clips and those of paragraphs. A new one is added to `params.yaml`.

    It downloads MSVD if that is asked for and absent.
    """
    named = list(dict.fromkeys(" ".join(names).replace(",", " ").split()))
    known = {*params.paragraph_datasets, *PUBLISHED_PARAGRAPHS, "sample-paragraphs"}
    long = [n for n in named if n in known or (what == "paragraph" and n not in params.datasets)]
    short = [name for name in named if name not in long]
    if not named:
        long = params.paragraph_datasets if what in ("all", "paragraph") else []
        short = params.datasets if what != "paragraph" else []
    if what == "paragraph" and short:
        raise InputError(f"{Paths(short[0]).data}: a dataset of short clips")
    if what not in ("paragraph", "all") and long:
        raise InputError(f"{Paths(long[0]).data}: a dataset of paragraphs; use `make paragraph`")
    if not short + long:
        raise InputError(f"{PARAMS}: lists no dataset for this; add DATASETS=name")
    for dataset in short:
        params.resolve(dataset)
        if dataset == "msvd" and not os.path.lexists(Paths(dataset).data):
            print(f"Downloading MSVD into {Paths(dataset).data}", file=sys.stderr)
            download_msvd(Paths(dataset).data)
        Paths(dataset).require_data()
    for dataset in long:
        resolve_paragraphs(params, dataset)
        Paths(dataset).require_data()
    add_names("datasets", [name for name in short if name not in params.datasets])
    add_names("paragraph_datasets", [n for n in long if n not in params.paragraph_datasets])
    return short, long


def add_names(key: str, names: Sequence[str]) -> None:
    if names:
        yaml, text = YAML(), io.StringIO()  # unlike PyYAML, it keeps the comments
        document = yaml.load(read_text(PARAMS))
        document[key].extend(names)
        yaml.dump(document, text)
        write_text(PARAMS, text.getvalue())
        print(f"Added {', '.join(names)} to `{key}` in {PARAMS}", file=sys.stderr)


def show(paths: Paths, table: str) -> None:
    """In the terminal, and as LaTeX and Markdown."""
    rows = shown_results(paths, table)
    source = paths.seed_means(table) if current_means(paths, table) else paths.table(table)
    print(source, for_terminal(rows, SHOWN), *row_notes(rows), sep="\n")
    print(features_note(json.loads(paths.backbones.read_bytes())))
    if table != "paragraph":  # whose page has written them
        write_for_papers(paths.report, text_table(paths, table))
        print(f"As LaTeX and Markdown: {paths.report / table}.tex and .md")


if __name__ == "__main__":
    run(main)

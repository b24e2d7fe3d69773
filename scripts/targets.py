"""Print the DVC targets `STAGE@DATASET`, after adding any new dataset to `params.yaml`.

It downloads MSVD if that is asked for and absent.

Usage: python -m scripts.targets STAGE [DATASET...]. With no dataset, those of `params.yaml`.
"""

import io
import os
import sys
from collections.abc import Sequence

from ruamel.yaml import YAML

from alsonet.common.errors import InputError
from alsonet.common.files import read_text, write_text
from alsonet.download import download_msvd
from alsonet.experiments.params import PARAMS, Params
from alsonet.paragraph.params import resolve_paragraphs
from stages.common import Paths, read_yaml, run

PUBLISHED_PARAGRAPHS = ("activitynet", "youcook2")


def main(stage: str, *names: str) -> None:
    params = Params.parse(read_yaml(), PARAMS)
    named = list(dict.fromkeys(" ".join(names).replace(",", " ").split()))
    known = {*params.paragraph_datasets, *PUBLISHED_PARAGRAPHS, "sample-paragraphs"}
    long = [n for n in named if n in known or (stage == "paragraph" and n not in params.datasets)]
    short = [name for name in named if name not in long]
    if not named:
        long = params.paragraph_datasets if stage in ("report", "paragraph") else []
        short = params.datasets if stage != "paragraph" else []
    for dataset in short if stage == "paragraph" else [] if stage == "report" else long:
        kind = "short clips" if dataset in short else "paragraphs; use `make paragraph`"
        raise InputError(f"{Paths(dataset).data}: a dataset of {kind}")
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
    print(*(f"{stage}@{name}" for name in short), *(f"paragraph_report@{name}" for name in long))


def add_names(key: str, names: Sequence[str]) -> None:
    if names:
        yaml, text = YAML(), io.StringIO()  # unlike PyYAML, it keeps the comments
        document = yaml.load(read_text(PARAMS))
        document[key].extend(names)
        yaml.dump(document, text)
        write_text(PARAMS, text.getvalue())
        print(f"Added {', '.join(names)} to `{key}` in {PARAMS}", file=sys.stderr)


if __name__ == "__main__":
    run(main)

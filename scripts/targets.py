"""Print the DVC targets `STAGE@DATASET`, after adding any new dataset to `params.yaml`.

It downloads MSVD if that is asked for and absent.

Usage: python -m scripts.targets STAGE [DATASET...]. With no dataset, those of `params.yaml`.
For STAGE, `models-of:TABLE` gives the stages of that table's models.
"""

import io
import os
import sys
from collections.abc import Sequence

from ruamel.yaml import YAML

from alsonet.common.errors import InputError
from alsonet.common.files import read_text, write_text
from alsonet.data.msvd_download import download_msvd
from alsonet.pipeline.params import PARAMS, Params, model_stages, resolve_paragraphs
from alsonet.pipeline.paths import Paths, run

MODELS_OF = "models-of:"
PUBLISHED_PARAGRAPHS = ("activitynet", "youcook2")


def main(stage: str, *names: str) -> None:
    params = Params.read()
    named = list(dict.fromkeys(" ".join(names).replace(",", " ").split()))
    known = {*params.paragraph_datasets, *PUBLISHED_PARAGRAPHS, "sample-paragraphs"}
    long = [n for n in named if n in known or (stage == "paragraph" and n not in params.datasets)]
    short = [name for name in named if name not in long]
    if not named:
        long = params.paragraph_datasets if stage in ("report", "paragraph") else []
        short = params.datasets if stage != "paragraph" else []
    if stage == "paragraph" and short:
        raise InputError(f"{Paths(short[0]).data}: a dataset of short clips")
    if stage not in ("paragraph", "report") and long:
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
    patterns = [f"{stage}@{{}}"]
    if stage.startswith(MODELS_OF):
        patterns = model_stages(params, stage.removeprefix(MODELS_OF))
    targets = [pattern.format(name) for name in short for pattern in patterns]
    print(*targets, *(f"paragraph_report@{name}" for name in long))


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

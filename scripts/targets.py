"""Print the DVC targets `STAGE@DATASET`, after adding any new dataset to `params.yaml`.

It downloads MSVD if that is asked for and absent.

Usage: python -m scripts.targets STAGE [DATASET...]. With no dataset, those of `params.yaml`.
"""

import io
import os
import sys

from ruamel.yaml import YAML

from alsonet.common.errors import InputError
from alsonet.common.files import read_text, write_text
from alsonet.download import download_msvd
from alsonet.experiments.params import PARAMS, Params
from stages.common import Paths, read_yaml, run


def main(stage: str, *names: str) -> None:
    params = Params.parse(read_yaml(), PARAMS)
    datasets = " ".join(names).replace(",", " ").split() or params.datasets
    for dataset in datasets:
        params.resolve(dataset)
        if dataset == "msvd" and not os.path.lexists(Paths(dataset).data):
            print(f"Downloading MSVD into {Paths(dataset).data}", file=sys.stderr)
            download_msvd(Paths(dataset).data)
        if dataset != "sample" and not Paths(dataset).data.is_dir():
            raise InputError(f"{Paths(dataset).data}: no such dataset folder")
    if new := [name for name in dict.fromkeys(datasets) if name not in params.datasets]:
        yaml, text = YAML(), io.StringIO()  # unlike PyYAML, it keeps the comments
        document = yaml.load(read_text(PARAMS))
        document["datasets"].extend(new)
        yaml.dump(document, text)
        write_text(PARAMS, text.getvalue())
        print(f"Added {', '.join(new)} to `datasets` in {PARAMS}", file=sys.stderr)
    print(*(f"{stage}@{dataset}" for dataset in datasets))


if __name__ == "__main__":
    run(main)

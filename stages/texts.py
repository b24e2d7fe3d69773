"""Tag and embed the training captions, for `alsonet-plus` and the row `retrieval-text`."""

import json

from alsonet.building.texts import make_texts
from alsonet.datasets.columns import Columns
from alsonet.experiments.stage_files import Paths, run


def main(dataset: str) -> None:
    paths = Paths(dataset)
    extra_text = json.loads(paths.settings("plus").read_bytes())["extra_text"]
    make_texts(paths, Columns.load(paths.settings("columns")), extra_text)


if __name__ == "__main__":
    run(main)

"""Where a dataset's files lie, and what every stage does alike."""

import csv
import io
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from alsonet.common.errors import InputError, one_line_errors
from alsonet.common.files import read_text, write_text


class Paths:
    def __init__(self, dataset: str) -> None:
        self.data = Path("data", dataset)  # the user's: only ever read
        self.work = Path("work", dataset)
        self.models = Path("models", dataset)
        self.metrics = Path("metrics", dataset)
        self.plots = Path("plots", dataset)
        self.report = Path("reports", dataset)
        self.features = self.work / "features.h5"
        self.backbones = self.metrics / "backbones.json"
        self.inventory = self.work / "inventory.json"
        self.corpus = self.work / "corpus.json"

    def settings(self, name: str) -> Path:
        return self.work / "settings" / f"{name}.json"

    def curves(self, model: str) -> Path:
        return self.plots / "curves" / f"{model}.csv"


def run(main: Callable[..., None]) -> None:
    """Call `main` with the command line's words."""
    with one_line_errors():
        main(*sys.argv[1:])


def read_yaml(path: str = "params.yaml") -> Any:
    try:
        return yaml.safe_load(read_text(Path(path)))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())

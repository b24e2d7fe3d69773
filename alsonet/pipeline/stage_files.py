"""Where a dataset's files lie, and what every stage does alike."""

import csv
import io
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from alsonet.common.errors import InputError, one_line_errors
from alsonet.common.files import read_text, write_text
from alsonet.common.rounding import round_alike

SAMPLES = ("sample", "sample-paragraphs")  # generated, so their folders need not exist
TEACHER = "ar"
CACHE = Path("work", ".feature-cache")  # no DVC output, which would be deleted before each run


class Paths:
    def __init__(self, dataset: str) -> None:
        self.data = Path("data", dataset)  # the user's: only ever read
        self.work = Path("work", dataset)
        self.models = Path("models", dataset)
        self.metrics = Path("metrics", dataset)
        self.plots = Path("plots", dataset)
        self.report = Path("reports", dataset)
        self.features = self.work / "features.h5"
        self.word_vectors = self.work / "word_vectors.h5"
        self.backbones = self.metrics / "backbones.json"
        self.inventory = self.work / "inventory.json"
        self.corpus = self.work / "corpus.json"
        self.fingerprints = self.work / "fingerprints" / "data.json"
        self.generated = self.work / "fingerprints" / "generated.json"

    def settings(self, name: str) -> Path:
        return self.work / "settings" / f"{name}.json"

    def weights(self, model: str) -> Path:
        return self.work / "weights" / model

    def curves(self, model: str) -> Path:
        return self.plots / "curves" / f"{model}.csv"

    def captions(self, table: str, row: str) -> Path:
        return self.work / "captions" / table / f"{row}.json"

    def require_data(self) -> None:
        """A dataset that was pulled from a DVC remote needs no folder."""
        if not (self.data.name in SAMPLES or self.data.is_dir() or self.fingerprints.exists()):
            raise InputError(f"{self.data}: no such dataset folder")


def keep_samples_repeatable(dataset: str) -> None:
    """A sample's scores are in git, and another CPU's rounding would show in `dvc metrics diff`."""
    if dataset in SAMPLES:
        round_alike()


def run(main: Callable[..., None]) -> None:
    """Call `main` with the command line's words."""
    with one_line_errors():
        main(*sys.argv[1:])


def read_yaml(path: str = "params.yaml") -> Any:
    return parse_yaml(read_text(Path(path)), path)


def parse_yaml(text: str, path: str) -> Any:
    """With DVC's parser, for which no key may repeat, and `5e-05` is a number."""
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        cause = str(error).split("To suppress this check")[0]
        raise InputError(f"{path}: not valid YAML: {' '.join(cause.split())}") from None


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())

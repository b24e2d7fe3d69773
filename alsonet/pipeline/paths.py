"""Where the pipeline keeps a dataset's files, and what every stage does alike."""

import csv
import gc
import io
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError, one_line_errors
from alsonet.common.files import read_text, write_text
from alsonet.common.records import parse_yaml
from alsonet.common.threads import round_alike
from alsonet.store.workspace import Workspace

SAMPLES = ("sample", "sample-paragraphs")  # generated, so their folders need not exist
OUR_PIPELINE = "ours/dvc.yaml"  # of our own models, and of these tables
OUR_TABLES = ("our_comparison", "consensus", "distillation", "distilled_ablation", "our_latency")
CACHE = Path("work", ".feature-cache")  # no DVC output, which would be deleted before each run

PARAMS = Path("params.yaml")


class Paths(Workspace):
    """`name` is a dataset's, or `<dataset>@<seed>` for a further seed, which shares its data."""

    def __init__(self, name: str) -> None:
        self.dataset, _, seed = name.partition("@")
        shared = Path("work", self.dataset)
        work = shared / "seeds" / seed if seed else shared
        models, self.metrics, self.plots, self.report = (
            work / kind if seed else Path(kind, self.dataset)
            for kind in ("models", "metrics", "plots", "reports")
        )
        super().__init__(self.dataset, Path("data", self.dataset), shared, work, models, CACHE)
        self.backbones = Path("metrics", self.dataset, "backbones.json")
        self.headline_clips = self.metrics / "alsonet-clips.txt"
        self.examples = shared / "examples"
        self.thumbnails = shared / "thumbnails.json"
        self.backbone_hashes = self.fingerprints / "backbones.json"
        self.generated = self.fingerprints / "generated.json"

    @cached_property
    def our_tables(self) -> set[str]:
        """Those that may have our own models, and so run only when they are asked for."""
        return {*OUR_TABLES, *(read_yaml().get("our_extra_tables") or ())}

    def curves(self, model: str) -> Path:
        return self.work / "curves" / f"{model}.csv"

    def captions(self, table: str, row: str) -> Path:
        """Our own tables' lie apart, since the results page waits for all of `captions`."""
        return (
            self.work
            / ("our_captions" if table in self.our_tables else "captions")
            / table
            / f"{row}.json"
        )

    def clip_scores(self, table: str, row: str) -> Path:
        return self.captions(table, row).with_suffix(".npy")

    def table(self, name: str) -> Path:
        return self.metrics / f"{name}.json"

    def seed_means(self, table: str) -> Path:
        return self.metrics / "seeds" / f"{table}.json"

    def require_data(self) -> None:
        """A dataset that was pulled from a DVC remote needs no folder."""
        if not (self.data.name in SAMPLES or self.data.is_dir() or self.file_hashes.exists()):
            raise InputError(f"{self.data}: no such dataset folder")


def keep_samples_repeatable(dataset: str) -> None:
    """A sample's scores are in git, and another CPU's rounding would show in `dvc metrics diff`."""
    if Paths(dataset).dataset in SAMPLES:
        round_alike()


def run(main: Callable[..., None]) -> None:
    """Call `main` with the command line's words."""
    gc.freeze()
    gc.enable()
    with one_line_errors():
        main(*sys.argv[1:])
    gc.freeze()  # or Python would spend a second of each stage on torch's objects as it exits


def read_yaml(path: str = "params.yaml") -> Any:
    return parse_yaml(read_text(Path(path)), path)


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())

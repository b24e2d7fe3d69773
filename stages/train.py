"""Take one of the steps in `alsonet/build/steps.py` that train a network, and write its curves.

While it runs they go through DVCLive, for `dvc plots show` and DVC's editor extension.
"""

import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from alsonet.build.steps import step_of
from alsonet.common.files import write_json
from alsonet.common.records import Record
from alsonet.common.team import accelerated
from alsonet.common.threads import tune_cpu
from alsonet.common.workers import RuntimeSettings, is_shared, run_on_workers
from alsonet.pipeline.paths import Paths, keep_samples_repeatable, run, write_csv

FOLDER = Path("dvclive")  # not ignored by git, or DVC would not read the `dvc.yaml` in it
SHORTEST_WATCHED = 15  # seconds; DVCLive takes one to start, which a short training is spared


class Training(Record):
    step: str
    dataset: str
    model: str


def main(step: str, dataset: str, model: str) -> None:
    keep_samples_repeatable(dataset)
    tune_cpu()
    work, paths = Training(step=step, dataset=dataset, model=model), Paths(dataset)
    if is_shared(runtime := RuntimeSettings.load(paths.settings("runtime"))):
        run_on_workers(train, work, runtime, paths.work)
    else:
        accelerated(runtime, partial(train, work))


def train(work: Training, accelerator: Accelerator) -> None:
    paths, live = Paths(work.dataset), LiveCurves(work.dataset, work.model)
    history = step_of(paths, work.step, work.model).call(paths, accelerator, live.update)
    if accelerator.is_main_process:
        curves = [
            {"epoch": entry["epoch"], "curve": curve, "value": f"{value:.5g}"}
            for entry in history or [{"epoch": 0, "skipped": 0}]
            for curve, value in entry.items()
            if curve != "epoch"
        ]
        write_csv(paths.curves(work.model), curves)
        live.close()


class LiveCurves:
    """They last until `close`. The stage's own plot then holds the same curves."""

    def __init__(self, dataset: str, model: str) -> None:
        self._folder, self._title = FOLDER / f"{dataset}-{model}", f"{dataset}, training {model}"
        self._started, self._logged = time.monotonic(), 0
        self._live: Any = None

    def update(self, history: Sequence[Mapping[str, float]]) -> None:
        if time.monotonic() - self._started < SHORTEST_WATCHED:
            return
        if self._live is None:
            from dvclive.live import Live

            self._live = Live(str(self._folder), save_dvc_exp=False, dvcyaml=None)
        for entry in history[self._logged :]:
            self._live.step = int(entry["epoch"])
            for curve in (name for name in entry if name != "epoch"):
                self._live.log_metric(curve, entry[curve])
            self._live.next_step()
        self._logged = len(history)
        plots = [
            {f"plots/metrics/{curve}.tsv": {"x": "step", "x_label": "epoch", "title": self._title}}
            for curve in history[0]
            if curve != "epoch"
        ]
        write_json(self._folder / "dvc.yaml", {"plots": plots})  # JSON is YAML

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):  # another training is running
            FOLDER.rmdir()


if __name__ == "__main__":
    run(main)

"""What every training stage does alike: starting its processes, and showing its curves.

While it runs they go through DVCLive, for `dvc plots show` and DVC's editor extension.
"""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from alsonet.common.files import write_json
from alsonet.common.threads import tune_cpu
from alsonet.experiments.stage_files import Paths, keep_samples_repeatable, write_csv
from alsonet.training.launch import accelerated, launch
from alsonet.training.loop import History
from alsonet.training.settings import RuntimeSettings

FOLDER = Path("dvclive")  # not ignored by git, or DVC would not read the `dvc.yaml` in it
SHORTEST_WATCHED = 15  # seconds; DVCLive takes one to start, which a short training is spared


def run_training(
    module: str,
    dataset: str,
    name: str,
    runtime: object,
    train: Callable[[Accelerator, Callable[[History], object]], History],
) -> None:
    """Have each process of the stage `module` call `train`."""
    keep_samples_repeatable(dataset)
    tune_cpu()
    settings = RuntimeSettings.parse(runtime, Path("params.yaml"), ("runtime",))
    if launch(settings, module, [dataset, name], [Paths(dataset).shared]):
        return

    def work(accelerator: Accelerator) -> None:
        live = LiveCurves(dataset, name)
        history = train(accelerator, live.update) or [{"epoch": 0, "skipped": 0}]
        if accelerator.is_main_process:
            curves = [
                {"epoch": entry["epoch"], "curve": curve, "value": f"{value:.5g}"}
                for entry in history
                for curve, value in entry.items()
                if curve != "epoch"
            ]
            write_csv(Paths(dataset).curves(name), curves)
            live.close()

    accelerated(settings, work)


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

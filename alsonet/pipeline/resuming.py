"""What every training stage does alike: resuming, and writing its curves."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from accelerate import Accelerator

from alsonet.common.files import digest
from alsonet.pipeline.stage_files import Paths, write_csv


def resume_file(paths: Paths, name: str, inputs: Sequence[Path], accelerator: Accelerator) -> Path:
    """Its name changes with the inputs, the processes, or any of our code that is in use.

    It lies beside the outputs, not among them: DVC deletes those before it runs a stage again.
    """
    ours = (m for key, m in sys.modules.items() if key.startswith("alsonet.") or key == "__main__")
    code = sorted(Path(str(module.__file__)) for module in ours)
    key = digest([*code, *inputs], str(accelerator.num_processes), accelerator.mixed_precision)
    return paths.work / "resume" / name / f"{key}.pt"


def finish(paths: Paths, name: str, history: Sequence[Mapping[str, float]]) -> None:
    curves = [
        {"epoch": entry["epoch"], "curve": curve, "value": f"{value:.5g}"}
        for entry in history
        for curve, value in entry.items()
        if curve != "epoch"
    ]
    write_csv(paths.curves(name), curves)
    shutil.rmtree(paths.work / "resume" / name)

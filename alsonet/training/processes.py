"""Hand a record to processes of their own, and hear why they stopped."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from alsonet.common.errors import InputError, one_line
from alsonet.common.records import Record
from alsonet.training.machines.asking import has_several_machines, launch_on_machines
from alsonet.training.settings import RuntimeSettings

ORDER, FAILURE = "order.json", "failure.txt"

AnyOrder = TypeVar("AnyOrder", bound=Record)


def run_apart(
    module: str, order: Record, runtime: RuntimeSettings, shared: Sequence[Path]
) -> str | None:
    """Run `module`, which calls `serve`. If it fails, the cause: empty where none is known.

    `shared` is as for `launch`.
    """
    shared[0].mkdir(parents=True, exist_ok=True)
    on_machines = has_several_machines(runtime)
    with tempfile.TemporaryDirectory(dir=shared[0] if on_machines else None) as name:
        order.save((folder := Path(name).absolute()) / ORDER)
        try:
            if not launch_on_machines(runtime, module, [str(folder)], shared):
                _run_here(module, str(folder), runtime)
        except (SystemExit, subprocess.CalledProcessError):
            return (folder / FAILURE).read_text("utf-8") if (folder / FAILURE).exists() else ""
    return None


def _run_here(module: str, folder: str, runtime: RuntimeSettings) -> None:
    # Here, since a worker sets its threads before torch is imported.
    from alsonet.training.launch import STARTER, launch

    if not launch(runtime, module, [folder]):
        environment = os.environ | {STARTER: str(os.getpid())}
        subprocess.run([sys.executable, "-m", module, folder], env=environment, check=True)


def serve(kind: type[AnyOrder], work: Callable[[AnyOrder], None]) -> None:
    folder = Path(sys.argv[1])
    try:
        work(kind.load(folder / ORDER))
    except (InputError, OSError) as error:
        (folder / FAILURE).write_text(one_line(error), "utf-8")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)

"""Run one training in processes of its own, which leaves the calling program as it was."""

import subprocess
import sys
import tempfile
from pathlib import Path

from alsonet.building.workspace import Workspace
from alsonet.common.errors import InputError, one_line
from alsonet.common.records import Record
from alsonet.common.threads import share_the_cores, tune_cpu
from alsonet.training.settings import Job, RuntimeSettings

ORDER, FAILURE = "order.json", "failure.txt"


class Order(Record):
    space: Workspace
    name: str
    job: Job
    runtime: RuntimeSettings


def train_apart(order: Order) -> None:
    from alsonet.training.launch import launch

    with tempfile.TemporaryDirectory() as folder:
        order.save(Path(folder, ORDER))
        try:
            if not launch(order.runtime, __name__, [folder]):
                subprocess.run([sys.executable, "-m", __name__, folder], check=True)
        except (SystemExit, subprocess.CalledProcessError):
            stopped = f"the training of {order.name} stopped; the same command goes on from there"
            failure = Path(folder, FAILURE)
            raise InputError(failure.read_text("utf-8") if failure.exists() else stopped) from None


def _work(folder: Path) -> None:
    share_the_cores()  # before torch is imported
    from alsonet.building.networks import train_network
    from alsonet.training.launch import start_accelerator

    tune_cpu()
    order = Order.load(folder / ORDER)
    try:
        accelerator = start_accelerator(order.runtime)
        train_network(order.space, order.name, order.job, accelerator)
    except (InputError, OSError) as error:
        (folder / FAILURE).write_text(one_line(error), "utf-8")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    accelerator.end_training()


if __name__ == "__main__":
    _work(Path(sys.argv[1]))

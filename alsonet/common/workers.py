"""The one way to start workers: processes that share a task, on GPUs, cores or machines.

A task and its work are written to a file, the order, which each worker reads. PyTorch's launcher
starts the workers: either for this task alone, or earlier for the whole command (`team.py`).
"""

import os
import secrets
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from alsonet.common.caching import versions
from alsonet.common.errors import InputError, one_line
from alsonet.common.files import MACHINE, read_text
from alsonet.common.records import Record, parse_yaml
from alsonet.common.threads import share_the_cores, thread_count, tune_cpu

if TYPE_CHECKING:
    from accelerate import Accelerator

    from alsonet.common.team import Team

MAX_PROCESSES = 64  # that we start on one machine
LIBRARIES = ("alsonet", "torch", "accelerate")  # whose versions all workers must share
TORCHRUN = "torchrun --nnodes N --node-rank R --master-addr ADDRESS -m alsonet ..."

Work = TypeVar("Work", bound=Record)

team: "Team | None" = None  # while this process leads those of a launcher


class RuntimeSettings(Record):
    processes: int | None = Field(default=None, ge=1, le=MAX_PROCESSES)  # None: up to two GPUs
    mixed_precision: Literal["auto", "none", "fp16", "bf16"] = "auto"
    accelerate_config: Path | None = None  # for one machine
    launcher: str | None = None  # a command, to which `-m MODULE ORDER` is added

    @field_validator("launcher")
    @classmethod
    def _is_a_command(cls, launcher: str | None) -> str | None:
        return launcher if launcher and shlex.split(launcher) else None

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if self.launcher and self.accelerate_config:
            raise ValueError("launcher and accelerate_config both start the processes; set one")
        return self


class AccelerateConfig(Record):
    """What we read of the file that `accelerate config` writes."""

    num_machines: int = Field(default=1, ge=1)
    num_processes: int = Field(default=1, ge=1)
    distributed_type: str = ""
    use_cpu: bool = False

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.expanduser().is_file():
            raise InputError(f"{path}: no such file, which should be Accelerate's config")
        values = parse_yaml(read_text(path.expanduser()), str(path))
        if not isinstance(values, dict) or "num_processes" not in values:
            raise InputError(f"{path}: not a config of Accelerate, since it has no num_processes")
        ours = {k: v for k, v in values.items() if k in cls.model_fields and v is not None}
        if (config := cls.parse(ours, path)).num_machines > 1:
            raise InputError(
                f"{path}: names several machines; leave it out, and run `{TORCHRUN}` on each, or"
                " give the pipeline the setting runtime.launcher"
            )
        if config.num_processes > MAX_PROCESSES:
            raise InputError(f"{path}: num_processes is over the limit of {MAX_PROCESSES}")
        return config

    @property
    def is_on_cpu(self) -> bool:
        return self.use_cpu or self.distributed_type == "MULTI_CPU"


class WorkersStopped(InputError):
    """A worker ended early, and gave no cause. It may have been killed."""


class Order(Record):
    task: str  # `module:function`
    kind: str  # the same of the work's class
    work: dict[str, Any]
    runtime: RuntimeSettings
    needs: list[str]  # paths that every worker must see
    versions: str
    processes: int  # that must join; 0 where a launcher decides
    starter: tuple[str, int]  # the machine and the process that wait for it

    def carry_out(self, accelerator: "Accelerator") -> None:
        if self.versions != (own := versions(*LIBRARIES)):
            raise InputError(f"this machine has {own}, and the first has {self.versions}")
        for path in self.needs:
            require_shared(Path(path))
        if self.processes not in (0, joined := accelerator.num_processes):
            raise RuntimeError(f"started {self.processes} processes, but {joined} joined")
        resolve_name(self.task)(resolve_name(self.kind).model_validate(self.work), accelerator)


def run_on_workers(
    task: Callable[[Work, "Accelerator"], object],
    work: Work,
    runtime: RuntimeSettings,
    folder: Path,
    needs: Sequence[Path] = (),
) -> None:
    """Have each worker call `task`. Even a single worker is a process of its own.

    The order lies in `folder`, which other machines must see, as they must `needs`.
    """
    number = 1 + secrets.randbits(62)
    order = Order(
        task=_name_of(task),
        kind=_name_of(type(work)),
        work=work.model_dump(mode="json"),
        runtime=runtime,
        needs=[name for path in needs if (name := str(path.absolute())).isprintable()],
        versions=versions(*LIBRARIES),
        processes=0 if runtime.launcher else worker_count(runtime),
        starter=(MACHINE, os.getpid()),
    )
    order.save(file := order_file(team.folder if team else folder, number))
    try:
        if team:
            return team.share(number)
        command, environment = launcher(runtime)
        if subprocess.run([*command, "-m", __name__, file], env=environment).returncode:
            if _failure(file).exists():
                raise InputError(_failure(file).read_text("utf-8"))
            raise WorkersStopped("a worker stopped; the same command goes on from there")
    finally:
        file.unlink(missing_ok=True)
        _failure(file).unlink(missing_ok=True)


def worker_count(runtime: RuntimeSettings) -> int:
    """Of a `launcher`'s we know only that they are several."""
    from alsonet.common.devices import usable_gpus

    if team:
        return int(team.accelerator.num_processes)
    if runtime.accelerate_config:
        return AccelerateConfig.read(runtime.accelerate_config).num_processes
    return 2 if runtime.launcher else runtime.processes or (2 if usable_gpus() >= 2 else 1)


def is_shared(runtime: RuntimeSettings) -> bool:
    """Whether any other process than a plain single one would do the work."""
    return bool(runtime.accelerate_config) or worker_count(runtime) > 1


def launcher(runtime: RuntimeSettings) -> tuple[list[str], Mapping[str, str]]:
    """The command that starts the workers of one task, and their environment."""
    if runtime.launcher:
        return shlex.split(runtime.launcher), os.environ
    if not is_shared(runtime):
        return [sys.executable], os.environ
    count, config = worker_count(runtime), runtime.accelerate_config
    environment = os.environ | {"OMP_NUM_THREADS": str(max(1, thread_count() // count))}
    if config and not AccelerateConfig.read(config).is_on_cpu:
        words = "accelerate.commands.launch", "--config_file", str(config.expanduser())
        return [sys.executable, "-m", *words], environment
    # Not `accelerate launch`, which on a CPU starts one process whatever it is asked.
    torchrun = [sys.executable, "-m", __name__, "--standalone", f"--nproc-per-node={count}"]
    return torchrun, environment | ({"CUDA_VISIBLE_DEVICES": ""} if config else {})


def as_first_process(runtime: RuntimeSettings, folder: Path) -> AbstractContextManager[object]:
    """Around a command. Under a launcher only the first process enters, and the others work for it.

    The orders then lie in `folder`.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        from alsonet.common.team import Team

        return Team(runtime, folder).led_by_first()
    if {"ACCELERATE_USE_CPU", "MASTER_ADDR"} <= os.environ.keys() and "RANK" not in os.environ:
        raise InputError(f"`accelerate launch` joins no processes on a CPU; run `{TORCHRUN}`")
    if runtime.accelerate_config:
        AccelerateConfig.read(runtime.accelerate_config)  # its faults are told before any work
    return nullcontext()


def order_file(folder: Path, number: int) -> Path:
    return folder.absolute() / f".order-{number}.json"


def require_shared(path: Path, name: Path | None = None) -> None:
    if not os.path.exists(path):  # noqa: PTH110, which raises behind a locked folder
        raise InputError(
            f"{name or path}: this machine does not see what the first has there; it must be on a"
            " disk that all share, at the same path, and each must run the same command"
        )


def _failure(order: Path) -> Path:
    return order.with_suffix(".failure")


def _name_of(code: Callable[..., object]) -> str:
    """Also of code in a module that runs as `python -m`."""
    spec = sys.modules[code.__module__].__spec__
    return f"{spec.name if spec else code.__module__}:{code.__qualname__}"


def _work_on(file: Path) -> None:
    """A worker that was started for this one order."""
    share_the_cores()  # before torch is imported
    from alsonet.common.team import accelerated

    try:
        require_shared(file, file.parent)
        machine, starter = (order := Order.load(file)).starter
        if machine == MACHINE:
            threading.Thread(target=_end_with, args=[starter], daemon=True).start()
        tune_cpu()
        accelerated(order.runtime, order.carry_out)
    except (InputError, OSError) as error:
        if not file.exists():
            sys.exit(f"error: {one_line(error)}")
        _failure(file).write_text(one_line(error), "utf-8")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _end_with(starter: int) -> None:
    """A worker that outlived a kill would write where the next run does."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(starter)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _torchrun() -> None:
    """Without its traceback after a worker's own last words."""
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main

    try:
        main()
    except (ChildFailedError, SignalException):
        sys.exit(1)


if __name__ == "__main__":
    _torchrun() if sys.argv[1] == "--standalone" else _work_on(Path(sys.argv[1]))

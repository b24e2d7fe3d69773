"""Choose the processes and the precision, and start them."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import check_cuda_p2p_ib_support

from alsonet.common.devices import announce, usable_gpus
from alsonet.training.machines.asking import launch_on_machines
from alsonet.training.machines.config import Machines
from alsonet.training.machines.link import SILENCE
from alsonet.training.machines.workers import TEAM, WORKERS, end_with_the_team
from alsonet.training.settings import RuntimeSettings

STARTER = "ALSONET_STARTER"  # the id of the process for which a worker works
ACCELERATE = "accelerate.commands.launch"
LOST_PEER = re.compile("gloo|nccl|socket|connection", re.IGNORECASE)

Outcome = TypeVar("Outcome")


def process_count(runtime: RuntimeSettings) -> int:
    return runtime.processes or (2 if usable_gpus() >= 2 else 1)


def launcher(runtime: RuntimeSettings) -> list[str] | None:
    """The command that starts the workers, or None if this process should do the work."""
    if WORKERS in os.environ:
        return None
    count = process_count(runtime)
    if config := runtime.accelerate_config:
        if not (machines := Machines.read(config)).is_on_cpu:
            return [sys.executable, "-m", ACCELERATE, "--config_file", str(config.expanduser())]
        count = machines.num_processes
    # Not `accelerate launch`, which on a CPU starts one process whatever it is asked.
    torchrun = [sys.executable, "-m", __name__, "--standalone", f"--nproc-per-node={count}"]
    return torchrun if count > 1 or config else None


def launch(
    runtime: RuntimeSettings, module: str, arguments: Sequence[str], shared: Sequence[Path] = ()
) -> bool:
    """Run `python -m module` on the workers, if there are any to start; say whether there were.

    Other machines must see the `shared` paths, of which the first is a folder of ours.
    """
    if launch_on_machines(runtime, module, arguments, shared):
        return True
    if (command := launcher(runtime)) is None:
        return False
    expected, gpus = process_count(runtime), {}
    if runtime.accelerate_config:
        machines = Machines.read(runtime.accelerate_config)
        expected, gpus = machines.num_processes * machines.is_on_cpu, machines.visible_gpus
    environment: Mapping[str, str] = {
        **_without_peer_to_peer(),
        **os.environ,
        **gpus,
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // max(1, expected))),
        WORKERS: str(expected),
        STARTER: str(os.getpid()),
    }
    status = subprocess.run([*command, "-m", module, *arguments], env=environment).returncode
    if status:
        raise SystemExit(status)
    return True


def _without_peer_to_peer() -> dict[str, str]:
    """On cards that lack it, such as the RTX 40s, Accelerate starts only if NCCL is told so."""
    is_lacking = usable_gpus() and not check_cuda_p2p_ib_support()
    return {"NCCL_P2P_DISABLE": "1", "NCCL_IB_DISABLE": "1"} if is_lacking else {}


def mixed_precision(runtime: RuntimeSettings) -> str:
    """Accelerate's name for the precision. `auto` follows the GPU's tensor cores."""
    if runtime.mixed_precision != "auto":
        return "no" if runtime.mixed_precision == "none" else runtime.mixed_precision
    generation = torch.cuda.get_device_capability()[0] if usable_gpus() else 0
    return "bf16" if generation >= 8 else "fp16" if generation == 7 else "no"


def start_accelerator(runtime: RuntimeSettings) -> Accelerator:
    # cuDNN's attention builds a plan for each new shape, and nearly every packed batch is one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    handlers: list[object] = [DistributedDataParallelKwargs(gradient_as_bucket_view=True)]
    if 0 < usable_gpus() < int(os.environ.get("LOCAL_WORLD_SIZE", 1)):
        # Processes share a GPU: NCCL refuses that, and the rank is no longer a device number.
        handlers.append(InitProcessGroupKwargs(backend="gloo"))
        os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
    accelerator = Accelerator(
        cpu=not usable_gpus(),
        mixed_precision=mixed_precision(runtime),
        kwargs_handlers=handlers,
    )
    expected = int(os.environ.get(WORKERS, 0))
    if expected not in (0, accelerator.num_processes):
        raise RuntimeError(f"started {expected} processes, but {accelerator.num_processes} joined")
    return accelerator


def accelerated(runtime: RuntimeSettings, work: Callable[[Accelerator], Outcome]) -> Outcome:
    """Join the other processes, work, and leave them. The outcome must hold no prepared model."""
    if starter := os.environ.pop(STARTER, None):
        threading.Thread(target=_end_with, args=[int(starter)], daemon=True).start()
    if is_in_team := TEAM in os.environ and WORKERS in os.environ:
        end_with_the_team()
        os.environ.update(_without_peer_to_peer() | os.environ)
    try:
        accelerator = start_accelerator(runtime)
        accelerator.wait_for_everyone()  # or one with no work could leave before all have joined
        outcome = work(accelerator)
    except RuntimeError as error:
        if is_in_team and LOST_PEER.search(str(error)):
            time.sleep(2 * SILENCE)  # its machine's command will stop it, and say which was lost
        raise
    if accelerator.num_processes > 1:
        # A model that outlives its process group ends the group's threads while it holds the GIL.
        # One of them may need the GIL to free its last tensors, and then both wait for ever.
        accelerator.free_memory()
    accelerator.end_training()
    return outcome


def _end_with(starter: int) -> None:
    """A worker that outlived a kill would write where the next run does."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(starter)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def announce_training(accelerator: Accelerator) -> None:
    if accelerator.is_main_process:
        # Accelerate takes fp16 on a CPU, and then computes in float32.
        precision = accelerator.mixed_precision if accelerator.native_amp else "float32"
        announce(accelerator.device, accelerator.num_processes, precision)


if __name__ == "__main__":  # torchrun, without its traceback after a worker's own last words
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main

    try:
        main()
    except (ChildFailedError, SignalException):
        sys.exit(1)

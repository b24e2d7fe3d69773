"""Join the processes that a launcher has started, for one task or for a whole command."""

import os
import re
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

import psutil
import torch
import torch.distributed as dist
from accelerate import Accelerator
from accelerate.utils import (
    DistributedDataParallelKwargs,
    InitProcessGroupKwargs,
    check_cuda_p2p_ib_support,
)

from alsonet.common import threads, workers
from alsonet.common.devices import announce, usable_gpus
from alsonet.common.errors import InputError, print_error
from alsonet.common.threads import has_bfloat16, tune_cpu
from alsonet.common.workers import Order, RuntimeSettings, order_file, require_shared

SILENCE = timedelta(minutes=2)  # after which a process counts as lost
BEAT = 1  # seconds between the signs of life
LONGEST_STEP = timedelta(days=20)
FINISHED = 0  # in place of an order's number
LOST_PEER = re.compile("gloo|nccl|socket|connection", re.IGNORECASE)


def start_accelerator(runtime: RuntimeSettings) -> Accelerator:
    # cuDNN's attention builds a plan for each new shape, and nearly every packed batch is one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    os.environ.update(_network_settings() | os.environ)
    is_auto_on_cpu = runtime.mixed_precision == "auto" and not usable_gpus()
    threads.bfloat16_products = is_auto_on_cpu and has_bfloat16()
    handlers: list[object] = [DistributedDataParallelKwargs(gradient_as_bucket_view=True)]
    if 0 < usable_gpus() < int(os.environ.get("LOCAL_WORLD_SIZE", 1)):
        # Processes share a GPU: NCCL refuses that, and the rank is no longer a device number.
        handlers.append(InitProcessGroupKwargs(backend="gloo"))
        os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
    return Accelerator(
        cpu=not usable_gpus(), mixed_precision=mixed_precision(runtime), kwargs_handlers=handlers
    )


def mixed_precision(runtime: RuntimeSettings) -> str:
    """Accelerate's name for the precision. `auto` follows the GPU's tensor cores."""
    if runtime.mixed_precision != "auto":
        return "no" if runtime.mixed_precision == "none" else runtime.mixed_precision
    generation = torch.cuda.get_device_capability()[0] if usable_gpus() else 0
    return "bf16" if generation >= 8 else "fp16" if generation == 7 else "no"


def precision_of(accelerator: Accelerator) -> str:
    if accelerator.native_amp:  # Accelerate takes fp16 on a CPU, and then computes in float32.
        return str(accelerator.mixed_precision)
    return "bf16 in large layers" if threads.bfloat16_products else "float32"


def announce_training(accelerator: Accelerator) -> None:
    if accelerator.is_main_process:
        announce(accelerator.device, accelerator.num_processes, precision_of(accelerator))


def accelerated(runtime: RuntimeSettings, task: Callable[[Accelerator], object]) -> None:
    """Join the other processes, do one task, and leave them."""
    accelerator = start_accelerator(runtime)
    accelerator.wait_for_everyone()  # or one with no work could leave before all have joined
    task(accelerator)
    _leave(accelerator)


class Team:
    """The first process runs a command, and the others wait for the tasks that it shares.

    All that they hear from it is an order's number. The order itself lies in `folder`.
    """

    def __init__(self, runtime: RuntimeSettings, folder: Path) -> None:
        tune_cpu()
        self.folder, self.accelerator = folder, start_accelerator(runtime)
        # The first may work alone for hours. So waiting has no limit to speak of, and a thread of
        # each process shows that it is alive.
        self._waiting = dist.new_group(backend="gloo", timeout=LONGEST_STEP)
        self._alive = dist.new_group(backend="gloo", timeout=SILENCE)
        self._finished, self._last_words = threading.Event(), threading.Lock()

    @contextmanager
    def led_by_first(self) -> Iterator[None]:
        """The others never enter the block. They exit when it ends."""
        (pulse := threading.Thread(target=self._pulse, daemon=True)).start()
        with self._ending_on_failure():
            if is_first := self.accelerator.is_main_process:
                workers.team = self
                yield
                workers.team = None
                self._tell(FINISHED)
            else:
                while (number := self._tell()) != FINISHED:
                    self._carry_out(number)
        self._finished.set()
        pulse.join()
        _leave(self.accelerator)
        if not is_first:
            sys.exit()

    def share(self, number: int) -> None:
        self._carry_out(self._tell(number))

    def _tell(self, number: int = FINISHED) -> int:
        """The first process's number."""
        dist.broadcast(told := torch.tensor(number), 0, self._waiting)
        return int(told)

    def _carry_out(self, number: int) -> None:
        require_shared(file := order_file(self.folder, number), self.folder)
        order = Order.load(file)
        order.carry_out(accelerator := start_accelerator(order.runtime))
        accelerator.free_memory()
        dist.all_reduce(torch.zeros(1), group=self._waiting)  # until all have done their shares

    def _pulse(self) -> None:
        with self._ending_on_failure():
            while True:
                finished = torch.tensor(int(self._finished.wait(BEAT)))
                dist.all_reduce(finished, dist.ReduceOp.MIN, self._alive)
                if finished:
                    return

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            self._end(error)

    def _end(self, error: BaseException) -> NoReturn:
        """At once, since another thread may be waiting for a process that has gone."""
        self._last_words.acquire()
        if isinstance(error, RuntimeError) and LOST_PEER.search(str(error)):
            error = InputError(
                "another process has stopped, or is out of reach; the same command on each machine"
                " goes on from here"
            )
        if isinstance(error, InputError | OSError):
            print_error(error)
        elif not isinstance(error, KeyboardInterrupt):
            traceback.print_exception(error)
        sys.stdout.flush()
        os._exit(1)


def _leave(accelerator: Accelerator) -> None:
    if accelerator.num_processes > 1:
        # A model that outlives its process group ends the group's threads while it holds the GIL.
        # One of them may need the GIL to free its last tensors, and then both wait for ever.
        accelerator.free_memory()
    accelerator.end_training()


def _network_settings() -> dict[str, str]:
    """For a launcher's processes, unless the user has chosen."""
    if (first := os.environ.get("MASTER_ADDR")) is None:
        return {}
    settings: dict[str, str] = {}
    # On cards that lack it, such as the RTX 40s, Accelerate starts only if NCCL is told so.
    if usable_gpus() and not check_cuda_p2p_ib_support():
        settings |= {"NCCL_P2P_DISABLE": "1", "NCCL_IB_DISABLE": "1"}
    # Left alone, gloo goes by the machine's name, which often stands for its loopback address.
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as route:
        route.connect((first, 1))  # sends nothing, and only chooses our address
        for name, own in psutil.net_if_addrs().items():
            if route.getsockname()[0] in (each.address for each in own):
                settings["GLOO_SOCKET_IFNAME"] = name
    return settings

"""Which GPUs this build of torch can use. On a machine with no GPU, that needs no torch."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from alsonet.common.errors import InputError, first_line, warn_once

if TYPE_CHECKING:
    import torch

DRIVERS = ("libcuda.so.1", "nvcuda.dll")
AMD_DRIVER = "/dev/kfd"
OTHER_BUILD = (
    "Install torch's build for CUDA 12.6, which runs on older cards and drivers:"
    " `make setup TORCH_INDEX=<its index URL, from PyTorch's install page>`"
)


def usable_gpus() -> int:
    """None, with one warning, if the machine has GPUs that torch cannot run on."""
    if not ("torch" in sys.modules or _has_driver()):
        return 0
    import torch

    if count := torch.cuda.device_count():  # this asks the driver, not CUDA
        if (problem := _why_unusable(count)) is None:
            return count
        warn_once(f"{problem}, so the CPU is used. {OTHER_BUILD}")
    return 0


def _has_driver() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    for name in DRIVERS:
        with suppress(OSError):
            return bool(ctypes.CDLL(name))
    return os.path.exists(AMD_DRIVER)  # noqa: PTH110


def default_device() -> "torch.device":
    import torch

    return torch.device("cuda" if usable_gpus() else "cpu")


def device_name(device: "torch.device") -> str:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return str(torch.cpu.get_capabilities().get("cpu_name", device.type))


def announce(
    device: "torch.device | None" = None, processes: int = 1, precision: str = "float32"
) -> None:
    device = device or default_device()
    line = f"device: {device.type} ({device_name(device)}); processes: {processes}"
    print(f"{line}; precision: {precision}", flush=True)


def _why_unusable(count: int) -> str | None:
    import torch

    build = f"torch {torch.__version__}, built for CUDA {torch.version.cuda}"
    if not torch.cuda.is_available():
        return f"the GPU's driver cannot run {build}; it is probably too old"
    built_for = map(int, re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list())))
    oldest = divmod(min(built_for, default=0), 10)
    for gpu in range(count):
        if torch.cuda.get_device_capability(gpu) < oldest:
            return f"the {torch.cuda.get_device_name(gpu)} is too old for {build}"
    return None


def usable_device(name: str | None) -> str:
    if (name := name or ("cuda" if usable_gpus() else "cpu")) == "cpu":
        return name
    import torch

    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:  # each missing backend raises its own kind
        raise InputError(
            f"the device '{name}' cannot be used ({first_line(error)[:160]})"
        ) from None
    return str(name)

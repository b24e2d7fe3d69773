"""How a program of ours uses the CPU: its threads, how they wait, and how they round."""

import os
import sys
from functools import cache

WAIT_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
SPINS = 3000  # tens of microseconds: long enough to bridge the gap between two operators
PORTABLE_KERNELS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_CBWR": "COMPATIBLE",
}

# Whether a CPU trains its large layers in bfloat16. All else stays in float32.
bfloat16_products = False


def thread_count() -> int:
    """It follows `OMP_NUM_THREADS`, and a host program's `torch.set_num_threads`."""
    if asks := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return int(asks())
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else _cores()


@cache
def _cores() -> int:
    """Those that this process may use. As in torch, a core's second thread does not count."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(filter(None, [allowed, psutil.cpu_count(logical=False)]), default=1))


def share_the_cores() -> None:
    """Make idle threads sleep soon, unless the user has chosen. Call it before importing torch.

    A thread that spins holds a core while the one that it waits for has none, so beside one busy
    process a training step takes many times as long. One that sleeps at once must be woken for
    every operator, which can double a decoder's latency.
    """
    if not any(name in os.environ for name in WAIT_SETTINGS):
        os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": str(SPINS)}
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # NumPy's: 2 to this power, in cycles


def round_alike() -> None:
    """Use one thread, and the same kernels on every make of CPU. Call it before any tensor work.

    Training magnifies a difference in the last bit until scores differ as they do between seeds.
    """
    import torch

    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)
    if torch.cpu.get_capabilities().get("avx2"):
        for name, value in PORTABLE_KERNELS.items():
            os.environ.setdefault(name, value)


def tune_cpu() -> None:
    """Call this before any tensor work: new threads inherit the handling of denormals."""
    import torch

    torch.set_flush_denormal(True)  # weight decay drives idle weights into slow, tiny numbers


def has_bfloat16() -> bool:
    """In hardware, and not switched off as by `round_alike`. Emulated, it is slow."""
    import torch

    capabilities = torch.cpu.get_capabilities()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "DEFAULT").upper()
    is_allowed = any(word in limit for word in ("DEFAULT", "ALL", "BF16", "FP16", "AMX", "AVX10"))
    return is_allowed and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))

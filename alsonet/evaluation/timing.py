"""Wall-clock timing, and peak memory."""

import resource
import sys
import time
from collections.abc import Callable, Iterable

import torch


def seconds_each(calls: Iterable[Callable[[], object]]) -> list[float]:
    """How long each call takes, with CUDA's queue empty before and after."""
    times = []
    for call in calls:
        start = _now()
        call()
        times.append(_now() - start)
    return times


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10))


def _now() -> float:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
    return time.perf_counter()

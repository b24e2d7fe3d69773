"""Wall-clock timing, and peak memory."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import psutil
import torch

from alsonet.common.progress import Progress

Value = TypeVar("Value")
Call = Callable[[], object]


def timed(call: Callable[[], Value]) -> tuple[Value, float]:
    """Its result and its seconds, with CUDA's queue empty before and after."""
    start = _now()
    return call(), _now() - start


def median_seconds(tasks: Mapping[str, Sequence[Call]], rounds: int) -> dict[str, np.ndarray]:
    """Of each call of each task, after one more round to warm up.

    The tasks take turns, so that a slow spell of the machine touches them alike.
    """
    times = [
        {name: [timed(call)[1] for call in calls] for name, calls in tasks.items()}
        for _ in Progress(range(1 + rounds), "timing", unit="round")
    ]
    return {name: np.median([each[name] for each in times[1:]], axis=0) for name in tasks}


def peak_memory_mb() -> int:
    if sys.platform == "win32":
        return round(psutil.Process().memory_info().peak_wset / 2**20)
    import resource  # which Windows lacks

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10))


def _now() -> float:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
    return time.perf_counter()

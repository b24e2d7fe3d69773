"""Wall-clock timing."""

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


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()

"""How many threads to use, and how they wait."""

import os

WAIT_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
SPINS = 3000  # tens of microseconds: long enough to bridge the gap between two operators


def thread_count() -> int:
    """Torch's, which follows `OMP_NUM_THREADS` and a host program's `torch.set_num_threads`."""
    import torch

    return torch.get_num_threads()


def share_the_cores() -> None:
    """Make idle threads sleep soon, unless the user has chosen. Call it before importing torch.

    A thread that spins holds a core while the one that it waits for has none, so beside one busy
    process a training step takes many times as long. One that sleeps at once must be woken for
    every operator, which can double a decoder's latency.
    """
    if not any(name in os.environ for name in WAIT_SETTINGS):
        os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": str(SPINS)}

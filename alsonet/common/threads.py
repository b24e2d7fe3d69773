"""How many threads to use, and how they wait."""

import os

WAIT_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")


def thread_count() -> int:
    """Torch's, which follows `OMP_NUM_THREADS` and a host program's `torch.set_num_threads`."""
    import torch

    return torch.get_num_threads()


def share_the_cores() -> None:
    """Make idle threads sleep, unless the user has chosen. For programs, before torch is imported.

    A thread that spins holds a core while the one that it waits for has none, so beside one busy
    process a training step takes many times as long.
    """
    if not any(name in os.environ for name in WAIT_SETTINGS):
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"

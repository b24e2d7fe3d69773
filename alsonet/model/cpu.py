"""Process-wide settings that make PyTorch quicker on a CPU. For programs, not for libraries."""

import os

import torch

NARROW = 128  # up to this width, an operator is over before a second thread can help


def tune_cpu() -> None:
    """Call this before any tensor work: new threads inherit the handling of denormals."""
    torch.set_flush_denormal(True)  # weight decay drives idle weights into slow, tiny numbers


def fit_threads(width: int) -> None:
    """Give a narrow network one thread, unless the user has chosen a number."""
    if width <= NARROW and not os.environ.keys() & {"OMP_NUM_THREADS", "MKL_NUM_THREADS"}:
        torch.set_num_threads(1)

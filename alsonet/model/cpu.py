"""Process-wide settings that make PyTorch quicker on a CPU. For programs, not for libraries."""

import ctypes
import platform

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune_cpu() -> None:
    """Call this before any tensor work: new threads inherit the handling of denormals."""
    torch.set_flush_denormal(True)  # weight decay drives idle weights into slow, tiny numbers
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory. Otherwise each step faults the same large buffers in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 2**30)
        mallopt(M_MMAP_THRESHOLD, 2**30)

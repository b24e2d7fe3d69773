"""Arithmetic that rounds alike on Intel's and AMD's CPUs."""

import os

PORTABLE_KERNELS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_CBWR": "COMPATIBLE",
}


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

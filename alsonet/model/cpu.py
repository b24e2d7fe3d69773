"""A process-wide setting that makes PyTorch quicker on a CPU. For programs, not for libraries."""

import torch


def tune_cpu() -> None:
    """Call this before any tensor work: new threads inherit the handling of denormals."""
    torch.set_flush_denormal(True)  # weight decay drives idle weights into slow, tiny numbers

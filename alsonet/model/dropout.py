"""Dropout with masks that are cheap to draw on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Module):
    """On a CPU, one 64-bit random draw decides four values."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = round(rate * LEVELS) / LEVELS

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.rate)
        draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: x.numel()].view(x.shape).float()
        keep = levels.ge_(self.rate * LEVELS - LEVELS / 2)
        return x * keep.mul_(1 / (1 - self.rate)).to(x.dtype)

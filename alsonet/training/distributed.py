"""How processes split a batch, and how they join it again without losing gradients."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


@dataclass(frozen=True)
class Share:
    """One process's part of `total` items."""

    total: int
    rank: int = 0
    processes: int = 1

    @property
    def part(self) -> slice:
        start, stop = (self.total * r // self.processes for r in (self.rank, self.rank + 1))
        return slice(start, stop)

    def gather(self, mine: Tensor) -> Tensor:
        """The items of every process, in order. Every process must call this.

        A sum of zero-padded parts, which unlike a plain all-gather allows uneven shares.
        """
        if self.processes == 1:
            return mine
        whole = mine.new_zeros(self.total, *mine.shape[1:])
        whole[self.part] = mine
        gathered: Tensor = _SumOverProcesses.apply(whole)  # type: ignore[no-untyped-call]
        return gathered


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        return _sum(tensor)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _sum(gradient)


def _sum(tensor: Tensor) -> Tensor:
    total = tensor.clone(memory_format=torch.contiguous_format)
    dist.all_reduce(total)
    return total

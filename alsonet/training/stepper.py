"""What the training loop needs of any model: steps through Accelerate, on any processes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from alsonet.training.distributed import Share

Net = TypeVar("Net", bound=nn.Module)


class Stepper(ABC, Generic[Net]):
    """`objective` maps a batch to named losses, with their `total`. `network` is a part of it."""

    patience: int | None = None  # stop after this many epochs with no better validation score
    averaged_epochs = 0  # keep the mean weights of this many last epochs, in place of the best

    def __init__(
        self,
        objective: nn.Module,
        network: Net,
        optimizer: torch.optim.Optimizer,
        accelerator: Accelerator,
        seed: int,
        epochs: int,
    ) -> None:
        self.objective, self.network, self.accelerator = objective, network, accelerator
        self.seed, self.epochs = seed, epochs
        self.model, self.optimizer = accelerator.prepare(objective, optimizer)

    @abstractmethod
    def plan(self, epoch: int) -> list[np.ndarray]:
        """The items of each step, over all processes."""

    @abstractmethod
    def batch(self, items: np.ndarray, epoch: int, step: int, share: Share) -> object:
        """This process's share of the items, as the objective takes it."""

    @abstractmethod
    def learning_rate(self, epoch: int, step: int) -> float: ...

    @abstractmethod
    def update(self, epoch: int, step: int) -> None:
        """Clip the gradients and apply them."""

    def share(self, total: int) -> Share:
        return Share(total, self.accelerator.process_index, self.accelerator.num_processes)

    def run_epoch(self, epoch: int) -> Iterator[dict[str, Tensor]]:
        """Take each step and yield its losses, which stay on the device.

        Dropout is seeded here, so a resumed run needs no saved random state.
        """
        entropy = [self.seed, epoch, self.accelerator.process_index]
        torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        for step, items in enumerate(self.plan(epoch)):
            for group in self.optimizer.param_groups:
                group["lr"] = self.learning_rate(epoch, step)
            losses = self.compute_gradients(items, epoch, step)
            self.update(epoch, step)
            yield losses

    def compute_gradients(self, items: np.ndarray, epoch: int, step: int) -> dict[str, Tensor]:
        share = self.share(len(items))
        self.optimizer.zero_grad()
        losses = self.model(self.batch(items, epoch, step, share))
        # The shares add up to the whole loss, but the processes' gradients are averaged.
        self.accelerator.backward(losses["total"] * share.processes)
        return {name: value.detach() for name, value in losses.items()}

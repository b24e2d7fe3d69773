"""The training loop: epochs, validation, the weights to keep, and resuming."""

import inspect
import math
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object
from torch import Tensor, nn

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_buffered
from alsonet.common.progress import Progress
from alsonet.common.records import Record
from alsonet.common.team import precision_of
from alsonet.training.distributed import Share

Net = TypeVar("Net", bound=nn.Module)

History = list[dict[str, float]]  # an entry for each epoch


class BaseTrainer(ABC, Generic[Net]):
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
        self.prefetches = accelerator.device.type != "cpu"  # a CPU has no idle core to do it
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
        for step, batch in enumerate(self._batches(epoch)):
            for group in self.optimizer.param_groups:
                group["lr"] = self.learning_rate(epoch, step) * group.get("pace", 1)
            losses = self._gradients_of(batch)
            self.update(epoch, step)
            yield losses

    def compute_gradients(self, items: np.ndarray, epoch: int, step: int) -> dict[str, Tensor]:
        return self._gradients_of(self.batch(items, epoch, step, self.share(len(items))))

    def _batches(self, epoch: int) -> Iterator[object]:
        """For a GPU, a thread builds and copies each batch during the step before it."""
        plan, device = self.plan(epoch), self.accelerator.device

        def build(step: int) -> object:
            # A new thread starts on the first GPU, and would pin its memory there.
            with torch.cuda.device(device if device.type == "cuda" else -1):
                return self.batch(plan[step], epoch, step, self.share(len(plan[step])))

        if not self.prefetches:
            yield from map(build, range(len(plan)))
            return
        with ThreadPoolExecutor(1) as pool:
            upcoming = pool.submit(build, 0)
            for step in range(1, len(plan)):
                ready, upcoming = upcoming, pool.submit(build, step)
                yield ready.result()
            yield upcoming.result()

    def _gradients_of(self, batch: object) -> dict[str, Tensor]:
        self.optimizer.zero_grad()
        losses = self.model(batch)
        # The shares add up to the whole loss, but the processes' gradients are averaged.
        self.accelerator.backward(losses["total"] * self.accelerator.num_processes)
        return {name: value.detach() for name, value in losses.items()}


@dataclass(frozen=True)
class Validation(Generic[Net]):
    clips: Sequence[str]
    caption: Callable[[Net, Sequence[str]], list[str]]  # captions some of the clips
    score: Callable[[list[str]], float]  # scores the captions of all of them


@dataclass
class Achieved:
    """What a training has achieved so far."""

    history: History = field(default_factory=list)
    kept_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epochs_since_best(self) -> int:
        scores = [entry["validation_cider"] for entry in self.history]
        return len(scores) - 1 - scores.index(max(scores)) if scores else 0


def train(
    trainer: BaseTrainer[Net],
    validation: Validation[Net],
    resume_file: Path | None = None,
    name: str = "train",
    on_epoch: Callable[[History], object] = lambda _: None,
) -> History:
    """Leave the best or the averaged weights in `trainer.network`; return the history.

    The caller names `resume_file` after everything that the training depends on.
    """
    progress = _resume(trainer, resume_file)
    epochs, steps = trainer.epochs, len(trainer.plan(0))
    is_main = trainer.accelerator.is_main_process
    if progress.history and is_main:
        print(f"{name}: resuming after epoch {len(progress.history)} of {epochs}", file=sys.stderr)
    with Progress[None](
        label=name,
        total=epochs * steps,
        initial=len(progress.history) * steps,
        unit="step",
        disable=not is_main,
    ) as bar:
        for epoch in range(len(progress.history), epochs):
            if trainer.patience is not None and progress.epochs_since_best >= trainer.patience:
                break
            losses = _train_epoch(trainer, epoch, bar.update)
            if not math.isfinite(losses["total"]):
                raise InputError(
                    f"{name} diverged in epoch {epoch + 1}; lower the setting train.learning_rate"
                )
            score = validation.score(validation_captions(trainer, validation))
            _keep_weights(trainer, progress, score)
            rate = trainer.optimizer.param_groups[0]["lr"]
            progress.history.append(
                {"epoch": epoch + 1, **losses, "learning_rate": rate, "validation_cider": score}
            )
            bar.set_postfix(epoch=epoch + 1, loss=losses["total"], val=score, refresh=False)
            if is_main:
                if resume_file is not None:
                    _save(trainer, progress, resume_file)
                on_epoch(progress.history)
    trainer.network.load_state_dict(progress.kept_weights)
    return progress.history


@contextmanager
def resuming(
    folder: Path, job: Record, inputs: Sequence[Path], accelerator: Accelerator
) -> Iterator[Path]:
    """A `resume_file`, which is removed if the block succeeds.

    Its name changes with the job, the inputs, the processes, or the code that trains, so
    that no training is a mixture of two.
    """
    own = Path(inspect.getfile(type(job))).parent  # the folder of the job's kind of model
    code = sorted(
        {own, *(own.parent / name for name in ("store", "model", "decoding", "training"))}
    )
    processes = str(accelerator.num_processes), precision_of(accelerator)
    yield folder / f"{digest([*code, *inputs], job.model_dump_json(), *processes)}.pt"
    if accelerator.is_main_process:
        shutil.rmtree(folder)


def validation_captions(trainer: BaseTrainer[Net], validation: Validation[Net]) -> list[str]:
    """Each process captions its share of the clips, and all receive the whole list."""
    trainer.model.eval()
    mine = validation.clips[trainer.share(len(validation.clips)).part]
    return list(gather_object(validation.caption(trainer.network, mine)))


def _train_epoch(
    trainer: BaseTrainer[Net], epoch: int, on_step: Callable[[], object]
) -> dict[str, float]:
    """Each loss's mean over the epoch's steps."""
    trainer.model.train()
    steps = []
    for losses in trainer.run_epoch(epoch):
        steps.append(torch.stack(list(losses.values())))
        on_step()
    means = trainer.accelerator.reduce(torch.stack(steps).mean(0), "sum")
    return dict(zip(losses, means.tolist(), strict=True))


def _keep_weights(trainer: BaseTrainer[Net], progress: Achieved, score: float) -> None:
    """Call it before the epoch joins the history. A share of 1 replaces what was kept."""
    if trainer.averaged_epochs:
        averaged = len(progress.history) + 1 - (trainer.epochs - trainer.averaged_epochs)
        share = 1 / averaged if averaged > 0 else 0
    else:
        share = all(score >= entry["validation_cider"] for entry in progress.history)
    for key, value in trainer.network.state_dict().items() if share else ():
        if share < 1 and value.is_floating_point():
            progress.kept_weights[key].lerp_(value.cpu(), share)
        else:
            progress.kept_weights[key] = value.to("cpu", copy=True)


def _save(trainer: BaseTrainer[Net], progress: Achieved, path: Path) -> None:
    scaler = trainer.accelerator.scaler
    state = {
        "progress": vars(progress),
        "weights": trainer.objective.state_dict(),
        "optimizer": trainer.optimizer.state_dict(),
        "scaler": None if scaler is None else scaler.state_dict(),
    }
    write_buffered(path, lambda file: torch.save(state, file))


def _resume(trainer: BaseTrainer[Net], path: Path | None) -> Achieved:
    state = None
    if path is not None and trainer.accelerator.is_main_process and path.exists():
        with suppress(RuntimeError, EOFError, OSError):  # after a power cut, it starts afresh
            state = torch.load(path, map_location="cpu", weights_only=True)
    (state,) = broadcast_object_list([state])  # other machines do not have the file
    if state is None:
        return Achieved()
    trainer.objective.load_state_dict(state["weights"])
    trainer.optimizer.load_state_dict(state["optimizer"])
    if trainer.accelerator.scaler is not None:
        trainer.accelerator.scaler.load_state_dict(state["scaler"])
    return Achieved(**state["progress"])

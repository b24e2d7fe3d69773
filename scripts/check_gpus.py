"""`make check-gpus`: train briefly on one process and on two, and compare.

Run as `python -m scripts.check_gpus`. Two GPUs are used where they exist. Otherwise
both processes share the one GPU, over gloo, or the CPU.
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor

from alsonet.model.network import Network
from alsonet.model.settings import NetworkSettings
from alsonet.sample.synthetic import DataShape, synthetic_dataset
from alsonet.training.launch import launch, start_accelerator
from alsonet.training.loop import Validation, train, validation_captions
from alsonet.training.settings import (
    Job,
    ObjectiveSettings,
    RuntimeSettings,
    TrainSettings,
    paper_weights,
)
from alsonet.training.trainer import Trainer
from alsonet.training.validation import caption_clips

MODULE = "scripts.check_gpus"
SHAPE = DataShape(vocabulary=200, verbs=20, clips=15, captions_per_clip=5, held_out_clips=7)
NETWORK = NetworkSettings(width=64, feed_forward=128, heads=4)
TOLERANCE = 1e-3  # of a gradient's largest value


def observe(report: Path, runtime: RuntimeSettings) -> None:
    """Run on every process; the first saves what it saw."""
    accelerator = start_accelerator(runtime)
    corpus, features = synthetic_dataset(SHAPE)
    for clip in list(corpus.train.values())[:2]:
        for positions in clip.visual:
            positions.clear()

    def trainer_with(**changes: Any) -> Trainer:
        objective = ObjectiveSettings(weights=paper_weights(0.8, 1, 1), **changes)
        job = Job(
            network=NETWORK, objective=objective, train=TrainSettings(epochs=3, min_epoch_steps=1)
        )
        return Trainer(job, corpus, features, accelerator)

    gradients = {}
    for form in ("printed", "pairwise"):
        trainer = trainer_with(inter_loss=form)
        trainer.model.eval()  # no dropout, and no batch statistics
        # A full batch, an uneven one, and one whose first half has no visual word.
        for number, captions in enumerate([*trainer.plan(0), np.arange(20)]):
            trainer.compute_gradients(captions, 0, number)
            for name, weight in trainer.objective.named_parameters():
                gradients[f"{form} {number} {name}"] = torch.as_tensor(weight.grad).cpu().clone()

    def caption(network: Network, clips: Sequence[str]) -> list[str]:
        return caption_clips(network, clips, network, features, corpus.vocabulary)

    trainer, validation = trainer_with(), Validation(list(corpus.val), caption, len)
    predictions = validation_captions(trainer, validation)
    history = train(trainer, validation, name=f"{accelerator.num_processes} process(es)")
    checksum = sum(float(weight.double().sum()) for weight in trainer.network.state_dict().values())
    seen = {
        "gradients": gradients,
        "predictions": predictions,
        "learning_rates": [entry["learning_rate"] for entry in history],
        "losses": [entry["total"] for entry in history],
        "checksums": gather_object([checksum]),
        "devices": gather_object([str(accelerator.device)]),
        "precision": accelerator.mixed_precision,
    }
    if accelerator.is_main_process:
        torch.save(seen, report)
    accelerator.end_training()


def compare() -> dict[str, bool]:
    """Each finding, and whether it is as it should be."""
    one, two = _run(1, "none"), _run(2, "none")
    mixed = _run(2, "auto") if torch.cuda.is_available() else two
    error = max(_relative_error(two["gradients"][k], g) for k, g in one["gradients"].items())
    counts = [len(one["predictions"]), len(two["predictions"]), SHAPE.held_out_clips]
    losses = mixed["losses"]
    return {
        f"two processes ran, on {' and '.join(two['devices'])}": len(two["devices"]) == 2,
        f"gradients agree, to {error:.1e} of their size": error < TOLERANCE,
        "learning rates agree": one["learning_rates"] == two["learning_rates"],
        f"each gives {SHAPE.held_out_clips} predictions": len(set(counts)) == 1,
        "both processes end with the same weights": len(set(mixed["checksums"])) == 1,
        f"the loss falls (mixed precision: {mixed['precision']})": losses[-1] < losses[0],
    }


def _relative_error(found: Tensor, expected: Tensor) -> float:
    error = (found - expected).abs().max() / expected.abs().max().clamp_min(1e-3)
    return float(error.nan_to_num(torch.inf))


def _run(processes: int, precision: str) -> Any:
    runtime = RuntimeSettings.model_validate({"processes": processes, "mixed_precision": precision})
    with tempfile.TemporaryDirectory() as folder:
        arguments = [f"{folder}/report.pt", runtime.model_dump_json()]
        if not launch(runtime, MODULE, arguments):  # Accelerate's state is one a process
            subprocess.run([sys.executable, "-m", MODULE, *arguments], check=True)
        return torch.load(arguments[0], weights_only=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        observe(Path(sys.argv[1]), RuntimeSettings.model_validate_json(sys.argv[2]))
    else:
        findings = compare()
        for finding, passed in findings.items():
            print("ok    " if passed else "FAILED", finding)
        if not torch.cuda.is_available():
            print("PyTorch finds no GPU on this machine, so only the CPU was checked.")
        sys.exit(not all(findings.values()))

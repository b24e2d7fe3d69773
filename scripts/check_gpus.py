"""`make check-gpus`: compare every kind of training across precisions and processes, then time.

Two GPUs are used where they exist. Otherwise both processes share the one GPU, over gloo, or
the CPU. It needs no network, Java, spaCy or DVC.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from alsonet.captioning.benchmark import run_benchmark
from alsonet.common.devices import announce, default_device, device_name, usable_gpus
from alsonet.common.files import write_json
from alsonet.common.team import mixed_precision
from alsonet.common.workers import RuntimeSettings, run_on_workers
from alsonet.evaluation.timing import median_seconds
from alsonet.features.backbones.precision import Compute
from scripts.trial_trainings import KINDS, Trials, observe

REPORT = Path("metrics/check-gpus.json")
# How far gradients may lie from those of one process in float32, as a share of their size.
TOLERANCES = {"none": 1e-3, "bf16": 0.05, "fp16": 0.05}
GPU_EPOCHS, CPU_EPOCHS = 40, 2  # of 2 to 6 steps; fp16 needs many for its loss scale to settle
RESUMED_TOLERANCE = 0.02  # of a loss, on a GPU, whose sums come in no fixed order


def precisions_here() -> list[str]:
    """Accelerate has no fp16 on a CPU, and cards before Ampere have no bf16."""
    if not usable_gpus():
        return ["none", "bf16"]
    return [p for p in TOLERANCES if p != "bf16" or mixed_precision(RuntimeSettings()) == "bf16"]


class Finding(NamedTuple):
    passed: bool
    measured: object = None


def compare() -> dict[str, bool]:
    """Each finding, and whether it is as it should be."""
    return {name: finding.passed for name, finding in all_findings()}


def all_findings() -> Iterator[tuple[str, Finding]]:
    epochs, expected = GPU_EPOCHS if usable_gpus() else CPU_EPOCHS, None
    for precision, processes in product(precisions_here(), (1, 2)):
        seen = _run(precision, processes, epochs)
        expected = expected or seen
        label = f"{precision.replace('none', 'fp32')}, {processes} process(es)"
        yield f"{label}: all ran", Finding(len(seen["devices"]) == processes, seen["devices"])
        for kind in KINDS:
            for name, finding in _findings(seen[kind], expected[kind], precision):
                yield f"{label}, {kind}: {name}", finding


def _findings(seen: Any, expected: Any, precision: str) -> Iterator[tuple[str, Finding]]:
    def curve(history: Sequence[Mapping[str, float]], name: str = "total") -> Tensor:
        return torch.tensor([entry[name] for entry in history], dtype=torch.float64)

    if seen is not expected:
        error = _gradient_error(seen["gradients"], expected["gradients"], precision)
        yield "gradients agree", Finding(error < TOLERANCES[precision], f"to {error:.1e}")
        rates = (curve(run["history"], "learning_rate") for run in (seen, expected))
        yield "learning rates agree", Finding(torch.equal(*rates))
    if len(seen["checksums"]) > 1:
        yield "both end with the same weights", Finding(len(set(seen["checksums"])) == 1)
    yield "every clip gets one prediction", Finding(seen["predictions"] == seen["clips"])
    first, *_, last = (losses := curve(seen["history"])).tolist()
    yield "the loss falls", Finding(last < first, f"from {first:.1f} to {last:.1f}")
    drift = float((curve(seen["resumed"]) / losses - 1).abs().max())
    allowed = RESUMED_TOLERANCE if usable_gpus() else 0
    yield "a resumed run has the same losses", Finding(drift <= allowed, f"to {drift:.1e}")


def _gradient_error(
    found: Mapping[str, Tensor], expected: Mapping[str, Tensor], precision: str
) -> float:
    """That of the worst weight; in half precision, where small ones drown, that of all together."""
    errors = torch.stack([(found[name] - each).norm() for name, each in expected.items()])
    sizes = torch.stack([each.norm() for each in expected.values()])
    if precision != "none":
        errors, sizes = errors.norm(), sizes.norm()
    return float((errors / sizes.clamp_min(1e-2)).nan_to_num(torch.inf).max())


def _run(precision: str, processes: int, epochs: int) -> Any:
    print(f"Training on {processes} process(es), mixed precision: {precision}", file=sys.stderr)
    runtime = RuntimeSettings.model_validate({"processes": processes, "mixed_precision": precision})
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(report=Path(folder, "report.pt"), runtime=runtime, epochs=epochs)
        run_on_workers(observe, trials, runtime, Path(folder))
        return torch.load(trials.report, weights_only=True)


def time_backbone(**sizes: int) -> dict[str, object]:
    """SigLIP's image tower with random weights, in the arithmetic that torch would use for it."""
    from transformers import SiglipVisionConfig, SiglipVisionModel

    compute, config = Compute.choose(None, "auto"), SiglipVisionConfig.from_dict(sizes)
    model = SiglipVisionModel(config).to(compute.device).eval()
    side = config.to_dict()["image_size"]
    pixels = torch.randn(16 if usable_gpus() else 2, 3, side, side)

    def embed() -> object:
        return compute.run("SigLIP", lambda: model(pixels.to(compute.device)).pooler_output)

    rate = len(pixels) / float(median_seconds({"embed": [embed]}, 5)["embed"][0])
    return {"backbone_frames_per_s": round(rate, 1), "backbone_arithmetic": compute.arithmetic}


def main() -> None:
    announce(processes=2, precision=", ".join(precisions_here()).replace("none", "fp32"))
    findings = {}
    for name, finding in all_findings():
        findings[name] = finding._asdict()
        if not finding.passed:
            print("FAILED", name, finding.measured or "", flush=True)
    speed = run_benchmark() | time_backbone()
    machine = {"card": device_name(default_device()), "gpus": usable_gpus()}
    write_json(REPORT, machine | {"torch": torch.__version__, "speed": speed, "checks": findings})
    failed = [name for name, finding in findings.items() if not finding["passed"]]
    print(f"{len(findings) - len(failed)} of {len(findings)} checks passed on {machine['card']}.")
    for name, value in speed.items():
        if name.endswith(("_per_s", "_ms")):
            print(f"{name}: {value}")
    print(f"Every figure is in {REPORT}.")
    if not usable_gpus():
        print("PyTorch can use no GPU on this machine, so only the CPU was checked, without fp16.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()

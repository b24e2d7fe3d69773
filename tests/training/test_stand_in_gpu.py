"""Every training and every decoder on a device that, like a GPU, refuses the CPU's tensors."""

import json
import os
import subprocess
from pathlib import Path
from typing import get_args

import pytest

from alsonet.decoding.settings import OWN_DECODERS, DecoderName
from scripts.trial_trainings import KINDS

ROOT = Path(__file__).parents[2]
OWN_MODELS = {"alsonet-plus": ["neighbours", "phrasebook"], "alsonet-distilled": ["distilled"]}
DECODINGS = [
    f"{model} {decoder}{verbs}"
    for decoder in get_args(DecoderName)
    for model in OWN_MODELS.get(OWN_DECODERS.get(decoder), ["alsonet"])
    for verbs in ["", " with verbs"][: 1 if decoder in ("beam", "likeliest") else 2]
]
REFUSED = ["gpu + cpu", "cpu.add_(gpu)", "torch.cat([gpu, cpu])", "cpu[gpu.long()]"]
REFUSED += ["gpu.index_select(0, cpu.long())", "cpu * gpu.sum()"]
ALLOWED = ["gpu * cpu[0]", "gpu[cpu.long()]", "cpu.copy_(gpu)", "gpu.cpu().numpy()"]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory, warm):
    """From a process of its own, since a device cannot be taken away again. A fault is text."""
    folder = tmp_path_factory.mktemp("stand-in")
    command = [*warm, "-m", "on_stand_in_gpu", folder, *REFUSED, *ALLOWED, "gpu.numpy()"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/support")}
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return json.loads((folder / "outcomes.json").read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_a_training_runs_validates_and_resumes_on_the_device(outcomes, kind):
    found = outcomes[f"train {kind}"]
    assert found == {"epochs": 2, "devices": ["standin:0"]}, found


@pytest.mark.parametrize("case", DECODINGS)
def test_a_decoder_writes_the_cpus_captions_on_the_device(outcomes, case):
    assert isinstance(outcomes[case], list), outcomes[case]
    expected, found = outcomes[case]
    assert found == expected and all(found)


@pytest.mark.parametrize("case", ["misplaced in training", "misplaced in decoding", *REFUSED])
def test_a_misplaced_tensor_fails(outcomes, case):
    assert "MisplacedTensor: aten." in outcomes[case]


def test_numpy_cannot_read_the_device(outcomes):
    assert "RuntimeError" in outcomes["gpu.numpy()"]


@pytest.mark.parametrize("expression", ALLOWED)
def test_what_cuda_allows_is_allowed(outcomes, expression):
    assert outcomes[expression] == [1, 1]

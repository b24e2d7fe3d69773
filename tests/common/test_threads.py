"""Our programs share the cores; the library leaves its host's settings alone, but for telemetry."""

import os
import subprocess
import sys

import pytest

from alsonet.common.threads import WAIT_SETTINGS

AT_TORCHS_IMPORT = """
import os, runpy, sys

def stop(event, arguments):
    if event == "import" and arguments[0] == "torch":
        print(os.environ.get("OMP_WAIT_POLICY"), os.environ.get("GOMP_SPINCOUNT"), flush=True)
        os._exit(0)

sys.addaudithook(stop)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
HOST = """
import logging, os, sys, warnings
import numpy, onnxruntime.quantization, scenedetect, torch, transformers
from huggingface_hub.utils import are_progress_bars_disabled
from transformers import ResNetModel, SiglipModel
from alsonet import Captioner

def settings():
    return {
        "environment": dict(os.environ),
        "threads": (torch.get_num_threads(), torch.get_num_interop_threads()),
        "random": (torch.get_rng_state().tolist(), numpy.random.get_state()[1].tolist()),
        "modes": (torch.is_grad_enabled(), torch.get_default_dtype(), torch.tensor(1e-40).item()),
        "logging": (logging.root.manager.disable, logging.root.level, list(logging.root.handlers)),
        "verbosity": transformers.logging.get_verbosity(),
        "bars": (transformers.logging.is_progress_bar_enabled(), are_progress_bars_disabled()),
    }

torch.set_num_threads(3)
logging.disable(logging.DEBUG)
before = settings()
captioner = Captioner(sys.argv[1], precision="auto")
captioner.caption(sys.argv[2])
captioner.describe(sys.argv[2])
from alsonet.store.features import Recipe
from alsonet.features.backbones.loading import load_backbone
load_backbone("appearance", Recipe(backbone=sys.argv[3], rows=1, image_size=16))
print([name for name, value in settings().items() if value != before[name]])
"""


def run(program, *arguments, **environment):
    environment |= {k: v for k, v in os.environ.items() if k not in WAIT_SETTINGS}
    command = [sys.executable, "-c", f"import gc; gc.disable(){program}", *arguments]
    return subprocess.check_output(command, env=environment, text=True).strip()


@pytest.mark.parametrize("program", ["alsonet bench", "stages.train"])
@pytest.mark.parametrize(
    ("own", "policy"),
    [
        ({}, "PASSIVE 3000"),
        ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE None"),
        ({"GOMP_SPINCOUNT": "9"}, "None 9"),
    ],
)
def test_idle_threads_sleep_unless_the_user_has_chosen(program, own, policy):
    assert run(AT_TORCHS_IMPORT, *program.split(), **own) == policy


def test_a_captioner_changes_no_setting_of_its_host(toy, siglip_model):
    assert run(HOST, toy.model, toy.videos["red"], siglip_model) == "[]"


def test_onnx_runtime_keeps_no_record_to_report(tmp_path):
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path))
    program = "import alsonet.features.backbones.int8"
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))

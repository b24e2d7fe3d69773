import os
import subprocess
import sys

import pytest
import torch

from alsonet.common.threads import PORTABLE_KERNELS

# No import of a stage may do tensor work: torch would then have chosen its kernels.
PROGRAM = """
import os
import torch
from stages import step, train

step.keep_samples_repeatable("mine")
print("MKL_CBWR" in os.environ)
step.keep_samples_repeatable("sample")
print(torch.backends.cpu.get_cpu_capability(), torch.get_num_threads())
"""


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs a CPU with AVX2")
def test_the_samples_alone_get_portable_kernels():
    own = {*PORTABLE_KERNELS, "OMP_NUM_THREADS"}
    environment = {name: value for name, value in os.environ.items() if name not in own}
    found = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert found.split() == ["False", "AVX2", "1"]


LESSONS = """
from hashlib import md5
import numpy as np
from accelerate import Accelerator
from alsonet.data.synthetic import DataShape, synthetic_dataset
from scripts.trial_trainings import synthetic_lessons
from alsonet.training.distributed import Share
from alsonet.training.settings import ObjectiveSettings
from alsonet.distilled.settings import StudentJob, StudentSettings
from alsonet.distilled.training import StudentTrainer

lessons = synthetic_lessons(*synthetic_dataset(DataShape(clips=8)), frames=3, count=200)
objective = ObjectiveSettings(weights={"sentences": 1})
job = StudentJob(objective=objective, student=StudentSettings(topics=0, softness=0.5))
batch = StudentTrainer(job, lessons, Accelerator(cpu=True)).batch(np.arange(200), 0, 0, Share(200))
for each in (batch.shares, batch.length_histograms, batch.verb_labels):
    print(each.dtype, md5(each.numpy().tobytes()).hexdigest())
"""


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs a CPU with AVX2")
def test_a_distilled_models_targets_do_not_depend_on_numpys_kernels(warm):
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3"}
    first, second = (
        subprocess.check_output([*python, "-c", LESSONS], env=os.environ | each, text=True)
        for python, each in [(warm, {}), ([sys.executable], older)]  # numpy chooses on import
    )
    assert first == second and first.count("float32") == 3

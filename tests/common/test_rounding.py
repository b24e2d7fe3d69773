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
from stages import extract, paragraph_extract, paragraph_train, train

extract.keep_samples_repeatable("mine")
print("MKL_CBWR" in os.environ)
extract.keep_samples_repeatable("sample")
print(torch.backends.cpu.get_cpu_capability(), torch.get_num_threads())
"""


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs a CPU with AVX2")
def test_the_samples_alone_get_portable_kernels():
    own = {*PORTABLE_KERNELS, "OMP_NUM_THREADS"}
    environment = {name: value for name, value in os.environ.items() if name not in own}
    found = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert found.split() == ["False", "AVX2", "1"]

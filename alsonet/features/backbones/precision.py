"""Where a torch backbone runs, and in which floating-point type."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from alsonet.common.devices import default_device
from alsonet.common.errors import InputError
from alsonet.common.threads import has_bfloat16
from alsonet.store.recipes import Arithmetic, Precision


@dataclass(frozen=True)
class Compute:
    device: torch.device
    arithmetic: Arithmetic = "float32"

    @classmethod
    def choose(cls, name: str | None, precision: Precision) -> Self:
        device = torch.device(name) if name else default_device()
        if precision == "auto" and device.type == "cuda":
            has_tensor_cores = torch.cuda.get_device_capability(device)[0] >= 7
            return cls(device, "float16" if has_tensor_cores else "float32")
        if precision == "auto" and device.type == "cpu" and has_bfloat16():
            return cls(device, "bfloat16")
        return cls(device)

    def run(self, name: str, network: Callable[[], Tensor]) -> np.ndarray:
        """The features that `network` gives, in float32."""
        halved = self.arithmetic != "float32"
        kind = getattr(torch, self.arithmetic) if halved else None
        with torch.inference_mode(), torch.autocast(self.device.type, kind, enabled=halved):
            features = network().float().cpu()
        if halved and not features.isfinite().all():
            raise InputError(f"{name}: overflows in {self.arithmetic}; use the precision float32")
        return features.numpy()

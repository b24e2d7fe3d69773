"""Layers that are quicker on a CPU than torch's own: for training, and prepacked for decoding."""

from copy import deepcopy
from functools import cache
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.common import threads

SMALLEST_WEIGHT = 256 * 256  # below this, preparing a oneDNN kernel costs more than it saves
BATCH_STEP = 32  # oneDNN builds and keeps a kernel for each shape, so the shapes are kept few
LEVELS = 2**16

TYPICAL_WORDS = 48  # six candidates of eight words

Module = TypeVar("Module", bound=nn.Module)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return (training_linear if self.training else F.linear)(x, self.weight, self.bias)


def training_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    in_float32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    large = x.numel() > 0 and weight.numel() >= SMALLEST_WEIGHT
    is_quicker = threads.bfloat16_products or onednn_is_quicker()
    if not (x.is_cpu and in_float32 and large and is_quicker and onednn_works()):
        return F.linear(x, weight, bias)
    vectors: Tensor = _OneDnnLinear.apply(x.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return vectors.view(*x.shape[:-1], len(weight))


@cache
def onednn_is_quicker() -> bool:
    is_amd = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    return is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def onednn_works() -> bool:
    """The two operators below are private to torch, so a build may lack or change them."""
    x, weight = torch.arange(6.0).view(2, 3), torch.arange(12.0).view(4, 3)
    try:
        with torch.autocast("cpu", enabled=False):
            found = [onednn_linear(x, each) for each in (weight, onednn_layout(weight, len(x)))]
            return all(torch.equal(y, x @ weight.T) for y in found)
    except (AttributeError, RuntimeError, TypeError):
        return False


def onednn_layout(weight: Tensor, typical_batch: int) -> Tensor:
    laid_out: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, typical_batch)
    return laid_out


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return y


class _OneDnnLinear(torch.autograd.Function):
    """Float32 in and out. Autocast would be slower, since nearly every batch is a new shape."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        kind = torch.bfloat16 if threads.bfloat16_products else torch.float32
        context.save_for_backward(padded := _pad(x, kind), weight := weight.to(kind))
        y = onednn_linear(padded, weight)[: len(x)].float()
        return y if bias is None else y.add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias = context.needs_input_grad
        padded = _pad(gradient, x.dtype)
        # In bfloat16, torch's own product is oneDNN's, and spares a copy of the transposed factor.
        product = onednn_linear if x.dtype == torch.float32 else F.linear
        return (
            product(padded, weight.T)[: len(gradient)].float() if for_x else None,
            product(padded.T, x.T).float() if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )


def _pad(vectors: Tensor, kind: torch.dtype) -> Tensor:
    count, width = vectors.shape
    padded = vectors.new_empty((count + -count % BATCH_STEP, width), dtype=kind)
    padded[:count], padded[count:] = vectors, 0
    return padded


class Dropout(nn.Module):
    """On a CPU, one 64-bit random draw decides four values."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = round(rate * LEVELS) / LEVELS

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.rate)
        draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: x.numel()].view(x.shape).float()
        keep = levels.ge_(self.rate * LEVELS - LEVELS / 2)
        return x * keep.mul_(1 / (1 - self.rate)).to(x.dtype)


class PrepackedLinear(nn.Module):
    """Uses the two oneDNN operators that `torch.compile` emits for frozen linear layers."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = onednn_layout(linear.weight.detach(), TYPICAL_WORDS)
        self.bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return onednn_linear(x, self.weight, self.bias)


def prepack(network: Module) -> Module:
    """A copy for inference; or the network itself, on a GPU or where torch lacks oneDNN.

    At one clip a call, a plain linear layer spends longer rearranging its weight than multiplying.
    """
    if not (next(network.parameters()).is_cpu and onednn_works()):
        return network
    packed = deepcopy(network)
    for name, module in list(packed.named_modules()):
        if isinstance(module, nn.Linear):
            packed.set_submodule(name, PrepackedLinear(module))
    return packed

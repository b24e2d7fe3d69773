"""Export a torch module for ONNX Runtime, and make a transformer's linear layers compute in int8.

Plain int8 loses too much, because a few channels and tokens are far larger than the rest. So each
channel's range is shared with its weights (SmoothQuant; Xiao et al., 2023), and in the layers where
a token stands out, each gets a scale of its own. The ranges come from made-up inputs, so nothing is
fitted on a user's clips.
"""

import io
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from alsonet.common.errors import first_line
from alsonet.features.backbones.attention import operator
from alsonet.features.backbones.int8 import ConversionError, Int8Graph

MIN_COSINE = 0.99  # with float32, as the mean over the trial inputs
MIN_LINEAR_SHARE = 0.5  # of the weights; a convolutional network would gain nothing
STANDS_OUT = 1.7  # times the size of the median token
MAX_WEIGHTS = 1.5e9  # an ONNX file holds 2 GB


def export(module: nn.Module, inputs: Mapping[str, Tensor], is_backbone: bool) -> bytes:
    """A backbone has fixed shapes, and some of ONNX Runtime's own operators.

    In a decoder, floats vary in their first axis, and other inputs in every way.
    """
    file: Any = io.BytesIO()
    varying = {
        name: {a: f"{name}_{a}" for a in range(1 if tensor.is_floating_point() else tensor.ndim)}
        for name, tensor in inputs.items()
    }
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            dynamic_axes=None if is_backbone else varying,
            opset_version=20,
            custom_opsets={"com.microsoft": 1} if is_backbone else None,
            dynamo=False,  # the tracing exporter is deprecated, but far quicker
        )
    return bytes(file.getvalue())


@torch.no_grad()
def quantised(
    network: nn.Module, exercise: Callable[[], object], trial: np.ndarray
) -> bytes | None:
    """None if int8 would not be quicker and as good. `exercise` runs its layers on other inputs."""
    linears = {name: m for name, m in network.named_modules() if type(m) is nn.Linear}
    weights = sum(parameter.numel() for parameter in network.parameters())
    in_linears = sum(linear.weight.numel() for linear in linears.values())
    if in_linears < MIN_LINEAR_SHARE * weights or weights > MAX_WEIGHTS:
        return None

    expected = network(for_trial := torch.tensor(trial))
    _into_int8(network, linears, exercise)
    linears.clear()  # which frees their floats
    try:
        graph = export(network, {"input": for_trial[:1]}, True)
        found = Int8Graph(graph)(trial)
    except Exception as error:  # the exporter and ONNX Runtime each raise many kinds
        raise ConversionError(first_line(error)[:160]) from None
    cosines = torch.cosine_similarity(torch.from_numpy(found), expected)
    return graph if cosines.mean() >= MIN_COSINE else None


class Int8Linear(nn.Module):
    """`seen` holds the sizes of inputs that it has had, [tokens, channels]."""

    weight_bytes: Tensor
    scales: Tensor
    smoothing: Tensor

    def __init__(self, linear: nn.Linear, seen: Tensor) -> None:
        super().__init__()
        weight, ranges = linear.weight.detach(), seen.amax(0)
        ranges = ranges.clamp(min=max(float(ranges.median()) / 2, 1e-6))
        smoothing = (weight.abs().amax(0).clamp(min=1e-5) / ranges).sqrt()
        weight = weight / smoothing
        scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.register_buffer(
            "weight_bytes", (weight.T / scales).round().to(torch.int8).contiguous()
        )
        self.register_buffer("scales", scales)
        self.register_buffer("smoothing", smoothing)
        self.bias = torch.zeros_like(scales) if linear.bias is None else linear.bias
        sizes = (seen * smoothing).amax(1)
        self.scales_tokens = bool(sizes.max() > STANDS_OUT * sizes.median())

    def forward(self, x: Tensor) -> Tensor:
        x, width = x * self.smoothing, len(self.scales)
        product = partial(operator, "DynamicQuantizeMatMul", (*x.shape[:-1], width))
        if not self.scales_tokens:
            return product(x, self.weight_bytes, self.scales, None, self.bias)
        sizes = x.abs().amax(-1, keepdim=True) + 1e-12
        return product(x / sizes, self.weight_bytes, self.scales) * sizes + self.bias


def _into_int8(
    network: nn.Module, linears: dict[str, nn.Linear], exercise: Callable[[], object]
) -> None:
    """Replaces the layers that are called. Some modules use a layer's weights without a call."""
    names, converted = {linear: name for name, linear in linears.items()}, {}

    def convert(linear: nn.Linear, arguments: tuple[Tensor, ...]) -> None:
        converted[names[linear]] = Int8Linear(linear, arguments[0].abs().flatten(0, -2))

    hooks = [linear.register_forward_pre_hook(convert) for linear in names]
    exercise()
    for hook in hooks:
        hook.remove()
    for name, layer in converted.items():
        network.set_submodule(name, layer)

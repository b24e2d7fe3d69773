"""Export a torch module for ONNX Runtime, and make a transformer's linear layers compute in int8.

Plain int8 loses too much, because a few channels and tokens are far larger than the rest. So each
channel's range is shared with its weights (SmoothQuant; Xiao et al., 2023), and each token gets a
scale of its own. The ranges come from made-up inputs, so nothing is fitted on a user's clips.
"""

import io
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from alsonet.common.errors import first_line
from alsonet.features.backbones.int8 import ConversionError, Int8Graph
from alsonet.features.backbones.precision import cpu_has_vnni

MIN_COSINE = 0.99  # with float32, as the mean over the trial inputs
MIN_LINEAR_SHARE = 0.5  # of the weights; a convolutional network would gain nothing
MAX_WEIGHTS = 1.5e9  # an ONNX file holds 2 GB


def export(module: nn.Module, inputs: Mapping[str, Tensor], is_backbone: bool) -> bytes:
    """A backbone has fixed shapes, and some of ONNX Runtime's own operators.

    In a decoder, floats vary in their first axis, and index tables in every way.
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
    name: str, network: nn.Module, exercise: Callable[[], object], trial: np.ndarray
) -> bytes | None:
    """None if int8 would not be quicker and as good. `exercise` runs its layers on other inputs."""
    linears = {name: m for name, m in network.named_modules() if type(m) is nn.Linear}
    weights = sum(parameter.numel() for parameter in network.parameters())
    in_linears = sum(linear.weight.numel() for linear in linears.values())
    if in_linears < MIN_LINEAR_SHARE * weights or weights > MAX_WEIGHTS:
        return None

    print(f"Converting {Path(name).name} to int8, which is done once", file=sys.stderr)
    expected = network(for_trial := torch.tensor(trial))
    for layer, ranges in _input_ranges(linears, exercise).items():
        network.set_submodule(layer, Int8Linear(linears.pop(layer), ranges))
    try:
        graph = export(network, {"input": for_trial[:1]}, True)
        found = Int8Graph(graph, cpu_has_vnni())(trial)
    except Exception as error:  # the exporter and ONNX Runtime each raise many kinds
        raise ConversionError(first_line(error)[:160]) from None
    cosines = torch.cosine_similarity(torch.from_numpy(found), expected)
    return graph if cosines.mean() >= MIN_COSINE else None


class Int8Linear(nn.Module):
    """`ranges` holds the largest size that each input channel was seen to have."""

    weight_bytes: Tensor
    scales: Tensor
    smoothing: Tensor

    def __init__(self, linear: nn.Linear, ranges: Tensor) -> None:
        super().__init__()
        weight = linear.weight.detach()
        ranges = ranges.clamp(min=max(float(ranges.median()) / 2, 1e-6))
        smoothing = (weight.abs().amax(0).clamp(min=1e-5) / ranges).sqrt()
        weight = weight / smoothing
        scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.register_buffer(
            "weight_bytes", (weight.T / scales).round().to(torch.int8).contiguous()
        )
        self.register_buffer("scales", scales)
        self.register_buffer("smoothing", smoothing)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.smoothing
        sizes = x.abs().amax(-1, keepdim=True) + 1e-12
        y: Tensor = _Int8Product.apply(x / sizes, self.weight_bytes, self.scales) * sizes  # type: ignore[no-untyped-call]
        return y if self.bias is None else y + self.bias


class _Int8Product(torch.autograd.Function):
    """Exported as ONNX Runtime's operator. Tracing needs only the result's shape."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        return x.new_zeros(*x.shape[:-1], len(scales))

    @staticmethod
    def symbolic(graph: Any, x: Any, weight: Any, scales: Any) -> Any:
        shape = [*x.type().varyingSizes()[:-1], *scales.type().sizes()]
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", x, weight, scales)
        return product.setType(x.type().with_sizes(shape))


def _input_ranges(
    linears: dict[str, nn.Linear], exercise: Callable[[], object]
) -> dict[str, Tensor]:
    """Of the layers that are called. Some modules use a layer's weights without calling it."""
    names, ranges = {linear: name for name, linear in linears.items()}, {}

    def record(linear: nn.Linear, arguments: tuple[Tensor, ...]) -> None:
        ranges[names[linear]] = arguments[0].abs().flatten(0, -2).amax(0)

    hooks = [linear.register_forward_pre_hook(record) for linear in names]
    exercise()
    for hook in hooks:
        hook.remove()
    return ranges

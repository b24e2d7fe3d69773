"""Turn an image transformer into an ONNX graph whose linear layers compute in int8.

Plain int8 loses too much, because a few channels and tokens are far larger than the rest. So each
channel's range is shared with its weights (SmoothQuant; Xiao et al., 2023), and each token gets a
scale of its own. The ranges come from generated pictures, so nothing is fitted on a user's clips.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor, nn

from alsonet.backbones.appearance.image_model import ImageBackbone
from alsonet.backbones.appearance.int8 import Int8Backbone
from alsonet.backbones.arithmetic import Compute
from alsonet.backbones.onnx_graphs import export
from alsonet.backbones.preparation import Preparation
from alsonet.common.errors import first_line
from alsonet.store.features import Recipe

RANGE_PICTURES, TRIAL_PICTURES = 4, 4
MIN_COSINE = 0.99  # with float32, as the mean over the trial pictures
MIN_LINEAR_SHARE = 0.5  # of the weights; a convolutional network would gain nothing
MAX_WEIGHTS = 1.5e9  # an ONNX file holds 2 GB


class ConversionError(Exception):
    """The exporter or ONNX Runtime failed, which says nothing of whether int8 would suit."""


def convert(recipe: Recipe) -> tuple[bytes, Preparation] | None:
    """The graph, and how to fit a frame to it. None if int8 would not be quicker and as good."""
    backbone = ImageBackbone(recipe, Compute(torch.device("cpu")))
    network = backbone.network
    linears = {name: m for name, m in network.named_modules() if type(m) is nn.Linear}
    weights = sum(parameter.numel() for parameter in network.parameters())
    in_linears = sum(linear.weight.numel() for linear in linears.values())
    pictures = [_generated_picture(seed) for seed in range(RANGE_PICTURES + TRIAL_PICTURES)]
    preparation = _preparation(backbone, pictures)
    if preparation is None or in_linears < MIN_LINEAR_SHARE * weights or weights > MAX_WEIGHTS:
        return None

    print(f"Converting {Path(backbone.name).name} to int8, which is done once", file=sys.stderr)
    inputs = np.stack([backbone.prepare(picture) for picture in pictures])
    expected = backbone.embed(inputs[RANGE_PICTURES:])
    for name, ranges in _input_ranges(backbone, linears, inputs[:RANGE_PICTURES]).items():
        network.set_submodule(name, Int8Linear(linears.pop(name), ranges))
    frames = np.stack([preparation.fit(picture) for picture in pictures[RANGE_PICTURES:]])
    try:
        graph = export(_FromBytes(network, preparation), {"frame": torch.tensor(frames[:1])}, True)
        found = Int8Backbone(graph, preparation, recipe.rows).embed(frames)
    except Exception as error:  # the exporter and ONNX Runtime each raise many kinds
        raise ConversionError(first_line(error)[:160]) from None
    cosines = torch.cosine_similarity(torch.from_numpy(found), torch.from_numpy(expected))
    return (graph, preparation) if cosines.mean() >= MIN_COSINE else None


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


class _FromBytes(nn.Module):
    def __init__(self, network: nn.Module, preparation: Preparation) -> None:
        super().__init__()
        self.network, self.preparation = network, preparation

    def forward(self, frames: Tensor) -> Any:
        return self.network(self.preparation.normalise(frames).permute(0, 3, 1, 2))


def _preparation(backbone: ImageBackbone, pictures: list[Image.Image]) -> Preparation | None:
    """Ours in place of the model's own processor, if the two give the same pixels."""
    try:
        preparation = Preparation.of(backbone.processor.to_dict() | backbone.sizes)
        for picture in pictures:
            ours = preparation.normalise(torch.tensor(preparation.fit(picture))).permute(2, 0, 1)
            torch.testing.assert_close(ours.numpy(), backbone.prepare(picture), atol=1e-4, rtol=0)
    except (AssertionError, KeyError, TypeError):
        return None
    return preparation


def _input_ranges(
    backbone: ImageBackbone, linears: dict[str, nn.Linear], inputs: np.ndarray
) -> dict[str, Tensor]:
    """Of the layers that are called. Some modules use a layer's weights without calling it."""
    names, ranges = {linear: name for name, linear in linears.items()}, {}

    def record(linear: nn.Linear, arguments: tuple[Tensor, ...]) -> None:
        ranges[names[linear]] = arguments[0].abs().flatten(0, -2).amax(0)

    hooks = [linear.register_forward_pre_hook(record) for linear in names]
    backbone.embed(inputs)
    for hook in hooks:
        hook.remove()
    return ranges


def _generated_picture(seed: int) -> Image.Image:
    """Overlapping shapes of many sizes, which have much the same statistics as photographs."""
    rng = np.random.default_rng(seed)
    size = (320, 240) if seed % 2 else (240, 300)
    picture = Image.new("RGB", size, tuple(rng.integers(256, size=3).tolist()))
    draw = ImageDraw.Draw(picture)
    for radius in np.sort(5 / rng.uniform(0.03, 1, (10, 40, 150, 500)[seed % 4]))[::-1]:
        centre, radii = rng.uniform(0, size), radius * np.array([rng.uniform(0.4, 1.6), 1])
        colour = np.clip(rng.uniform(0, 255) + rng.normal(0, 35, 3), 0, 255).astype(int)
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape([*(centre - radii), *(centre + radii)], fill=tuple(colour.tolist()))
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))

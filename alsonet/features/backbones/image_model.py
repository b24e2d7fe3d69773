"""The appearance stream: an image model's pooled output for each frame.

SigLIP's image tower can merge alike tokens (ToMe; Bolya et al., 2023).
"""

import inspect
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from PIL import Image
from torch import Tensor, nn

from alsonet.common.errors import InputError, first_line
from alsonet.features.backbones.attention import attend
from alsonet.features.backbones.precision import Compute
from alsonet.features.backbones.pretrained import (
    check_repeatable,
    load_model,
    load_pretrained,
    loading,
    trial_picture,
)
from alsonet.store.recipes import Recipe
from alsonet.video.files import Timeline
from alsonet.video.reading import Wanted

TWO_TOWERS = ("clip", "siglip", "siglip2")  # whose image tower loads without the text tower


class ImageBackbone:
    """A transformers image model, by hub name or folder."""

    def __init__(self, recipe: Recipe, compute: Compute) -> None:
        self.name, self.count, side = str(recipe.backbone), recipe.rows, recipe.image_size
        self.compute, self.arithmetic = compute, compute.arithmetic
        self.processor, model, has_trained_pooler = _load(self.name, recipe.revision)
        self.network: nn.Module = PooledModel(model, has_trained_pooler, side is not None)
        is_siglip = model.config.model_type == "siglip_vision_model" and hasattr(model, "head")
        if recipe.merge_tokens and is_siglip and has_trained_pooler:
            self.network = MergingSiglip(model, recipe.merge_tokens, side is not None)
        self.network.to(compute.device)
        self.sizes = {} if side is None else _size_options(self.processor, side)
        trial = self.prepare(trial_picture())[None]
        check_repeatable(self.name, lambda: self.embed(trial))

    def wanted(self, timeline: Timeline) -> Wanted:
        return Wanted(np.array(timeline.middles(self.count)))

    def prepare(self, picture: Image.Image) -> np.ndarray:
        """[3, height, width]."""
        batch = self.processor(picture, return_tensors="np", **self.sizes)
        if "spatial_shapes" in batch:
            raise InputError(f"{self.name}: NaFlex is not supported; take a model of fixed size")
        return np.asarray(batch["pixel_values"][0])

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(inputs).to(self.compute.device)
        try:
            return self.compute.run(self.name, lambda: self.network(pixels))
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            size = " x ".join(map(str, inputs.shape[2:]))
            raise InputError(f"{self.name}: fails on {size} frames ({first_line(error)})") from None


def _load(name: str, revision: str | None) -> tuple[Any, Any, bool]:
    # Imported here: the top-level name is a stub unless torchvision is installed.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    with loading(name, "image"):
        processor = load_pretrained(AutoImageProcessor, name, revision, backend="pil")
        config = load_pretrained(transformers.AutoConfig, name, revision)
        tower = {"config": config.vision_config} if config.model_type in TWO_TOWERS else {}
        unmasked = {"mask_ratio": 0.0} if config.model_type == "vit_mae" else {}
        model, has_trained_pooler = load_model(name, revision, **tower, **unmasked)
    return processor, getattr(model, "vision_model", model), has_trained_pooler


def _size_options(processor: Any, side: int) -> dict[str, dict[str, int]]:
    """Ask the processor for `side` pixels, in whichever form it states its own size."""
    keys = [key for key, value in dict(processor.size).items() if value is not None]
    options = {"size": dict.fromkeys(keys, side)}
    if getattr(processor, "do_center_crop", False):
        options["crop_size"] = {"height": side, "width": side}
    return options


class PooledModel(nn.Module):
    """From pixels [frames, 3, height, width] to one vector a frame."""

    def __init__(self, model: nn.Module, has_trained_pooler: bool, resized: bool) -> None:
        super().__init__()
        self.model, self.has_trained_pooler = model, has_trained_pooler
        option = "interpolate_pos_encoding"
        has_option = option in inspect.signature(model.forward).parameters
        self.options = {option: True} if resized and has_option else {}

    def forward(self, pixels: Tensor) -> Tensor:
        output = self.model(pixel_values=pixels, **self.options)
        tokens: Tensor = output.last_hidden_state
        pooled: Tensor | None = getattr(output, "pooler_output", None)
        if self.has_trained_pooler and pooled is not None:
            return pooled.flatten(1)
        # [frames, channels, height, width], or [frames, patches, width]
        return tokens.mean((2, 3)) if tokens.ndim == 4 else tokens.mean(1)


class MergingSiglip(nn.Module):
    """From pixels [frames, 3, height, width] to one vector a frame.

    Each layer of the second half merges `share` of its tokens; earlier layers would suffer more.
    A token's size is the number of patches that it stands for, and weighs it in attention.
    """

    def __init__(self, tower: Any, share: float, resized: bool) -> None:
        super().__init__()
        self.tower, self.share, self.resized = tower, share, resized

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.tower.embeddings(pixels, interpolate_pos_encoding=self.resized)
        layers, sizes = self.tower.encoder.layers, torch.ones_like(x[..., :1])
        for number, layer in enumerate(layers):
            has_merged = number > len(layers) // 2
            attended, keys = attend(
                layer.self_attn, layer.layer_norm1(x), sizes if has_merged else None
            )
            x = x + attended
            if number >= len(layers) // 2:
                x, sizes = merge(x, sizes, keys, int(self.share * int(x.shape[1])))
            x = x + layer.mlp(layer.layer_norm2(x))
        x, head = self.tower.post_layernorm(x), self.tower.head
        probe = head.probe.expand(x.shape[0], -1, -1)
        pooled = head.attention(probe, x, x, key_padding_mask=sizes.log()[..., 0])[0][:, 0]
        vectors: Tensor = pooled + head.mlp(head.layernorm(pooled))
        return vectors


def merge(x: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average the `count` even tokens that have the closest keys into their odd matches.

    `x` and `keys` are [frames, tokens, width], and `sizes` [frames, tokens, 1].
    """
    with torch.autocast(x.device.type, enabled=False):  # in half precision, many likenesses tie
        keys = F.normalize(keys.float(), dim=-1)
        likeness, matches = (keys[:, ::2] @ keys[:, 1::2].transpose(1, 2)).max(-1)
    order = likeness.argsort(dim=-1, descending=True)[..., None]
    totals = torch.cat([x * sizes, sizes], dim=-1)
    even = totals[:, ::2].gather(1, order.expand(-1, -1, totals.shape[-1]))
    targets = matches[..., None].gather(1, order[:, :count]).expand(-1, -1, totals.shape[-1])
    odd = totals[:, 1::2].scatter_add(1, targets, even[:, :count])
    totals = torch.cat([even[:, count:], odd], dim=1)
    return totals[..., :-1] / totals[..., -1:], totals[..., -1:]

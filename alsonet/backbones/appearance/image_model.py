"""The appearance stream: a transformers image model's pooled output for each frame."""

import inspect
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor, nn

from alsonet.backbones.appearance.merging import MergingSiglip
from alsonet.backbones.arithmetic import Compute
from alsonet.backbones.pretrained import (
    check_repeatable,
    disk_first,
    load_model,
    loading,
    trial_picture,
)
from alsonet.common.errors import InputError, first_line
from alsonet.store.features import Recipe
from alsonet.video.backbone import Wanted
from alsonet.video.files import Timeline

TWO_TOWERS = ("clip", "siglip", "siglip2")  # whose image tower loads without the text tower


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
        load = partial(AutoImageProcessor.from_pretrained, backend="pil", trust_remote_code=False)
        processor = disk_first(load, name, revision)
        load = partial(transformers.AutoConfig.from_pretrained, trust_remote_code=False)
        config = disk_first(load, name, revision)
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

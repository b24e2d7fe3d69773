"""The appearance stream: a transformers image model's pooled output for each frame."""

from typing import Any

import numpy as np
import torch

from alsonet.common.errors import InputError, first_line
from alsonet.video.frames import Footage
from alsonet.video.pretrained import load_model, loading


class ImageBackbone:
    """Any transformers image model, by hub name or folder."""

    def __init__(self, name: str, rows: int, image_size: int | None, device: torch.device) -> None:
        self.rows = rows
        self.device = device
        self.processor, model, self.has_trained_pooler = _load(name)
        self.model = model.to(self.device)
        self.sizes = {} if image_size is None else _size_options(self.processor, image_size)
        self.name = name

    def read(self, footage: Footage) -> np.ndarray:
        """Pixels for the model: [rows, 3, height, width]."""
        return np.concatenate(
            [
                self.processor(frame, return_tensors="np", **self.sizes)["pixel_values"]
                for frame in footage.evenly(self.rows)
            ]
        )

    @torch.inference_mode()
    def embed(self, inputs: np.ndarray) -> np.ndarray:
        try:
            output = self.model(pixel_values=torch.from_numpy(inputs).to(self.device))
        except (RuntimeError, ValueError) as error:
            size = " x ".join(map(str, inputs.shape[2:]))
            raise InputError(f"{self.name}: fails on {size} frames ({first_line(error)})") from None
        if self.has_trained_pooler and getattr(output, "pooler_output", None) is not None:
            pooled = output.pooler_output.flatten(1)
        elif output.last_hidden_state.ndim == 4:  # [frames, channels, height, width]
            pooled = output.last_hidden_state.mean((2, 3))
        else:  # [frames, patches, width]
            pooled = output.last_hidden_state.mean(1)
        return np.asarray(pooled.cpu())


def _load(name: str) -> tuple[Any, Any, bool]:
    # Imported here: the top-level name is a stub unless torchvision is installed.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    with loading(name, "image"):
        processor = AutoImageProcessor.from_pretrained(name, backend="pil", trust_remote_code=False)
        model, has_trained_pooler = load_model(name)
    return processor, getattr(model, "vision_model", model), has_trained_pooler


def _size_options(processor: Any, side: int) -> dict[str, dict[str, int]]:
    """Ask the processor for `side` pixels, in whichever form it states its own size."""
    keys = [key for key, value in dict(processor.size).items() if value is not None]
    options = {"size": dict.fromkeys(keys, side)}
    if getattr(processor, "do_center_crop", False):
        options["crop_size"] = {"height": side, "width": side}
    return options

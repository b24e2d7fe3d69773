"""Scale, crop and normalise frames as a model's processor does, without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Preparation:
    """Resize, cut out the centre, and then (pixel * scale - mean) / spread."""

    resize: int | tuple[int, int]  # the shorter side, or the width and height
    crop: tuple[int, int]
    mean: tuple[float, ...]
    spread: tuple[float, ...] = (1, 1, 1)
    scale: float = 1
    resample: int = Image.Resampling.BILINEAR

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """From the settings of a transformers processor."""
        resize = crop = _size(config.get("size", 224))
        if config.get("do_center_crop", True):
            crop = _size(config.get("crop_size") or resize)
        mean, spread = config.get("image_mean", [0.5] * 3), config.get("image_std", [0.5] * 3)
        if not config.get("do_normalize", True):
            mean, spread = [0] * 3, [1] * 3
        offset = int(config.get("offset", False))  # ViViT scales to [-1, 1]
        return cls(
            resize=resize,
            crop=(crop, crop) if isinstance(crop, int) else crop,
            mean=tuple(value + offset for value in mean),
            spread=tuple(spread),
            scale=config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1,
            resample=int(config.get("resample", cls.resample)),
        )

    def fit(self, frame: Image.Image) -> np.ndarray:
        """[height, width, 3], still in bytes, which keeps many frames small."""
        size = self.resize
        if isinstance(size, int):
            size = (size * frame.width // min(frame.size), size * frame.height // min(frame.size))
        left, top = (size[0] - self.crop[0]) // 2, (size[1] - self.crop[1]) // 2
        box = (left, top, left + self.crop[0], top + self.crop[1])
        return np.asarray(frame.resize(size, self.resample).crop(box))

    def normalise(self, frames: "Tensor") -> "Tensor":
        """From bytes, [..., height, width, 3], to [..., 3, height, width]."""
        pixels = frames.transpose(-1, -2).transpose(-2, -3).float() * self.scale
        mean, spread = (pixels.new_tensor(each)[:, None, None] for each in (self.mean, self.spread))
        return (pixels - mean) / spread


def _size(size: Any) -> int | tuple[int, int]:
    if isinstance(size, int):
        return size
    if isinstance(size, tuple):
        return size[0], size[1]
    return size.get("shortest_edge") or (size["width"], size["height"])

"""Short runs of frames, as the input of a motion backbone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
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

    def fit(self, frame: Image.Image) -> np.ndarray:
        """[height, width, 3], still in bytes, which keeps many windows small."""
        size = self.resize
        if isinstance(size, int):
            size = (size * frame.width // min(frame.size), size * frame.height // min(frame.size))
        left, top = (size[0] - self.crop[0]) // 2, (size[1] - self.crop[1]) // 2
        box = (left, top, left + self.crop[0], top + self.crop[1])
        return np.asarray(frame.resize(size, self.resample).crop(box))

    def normalise(self, windows: np.ndarray, device: torch.device) -> Tensor:
        pixels = torch.from_numpy(windows).to(device).float() * self.scale
        return (pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.spread)


def gather_windows(
    places: np.ndarray,
    read: Callable[[list[float]], Iterable[Image.Image]],
    preparation: Preparation,
) -> np.ndarray:
    """The frames at `places` [windows, frames], each decoded once. `read` gets them in order."""
    distinct, inverse = np.unique(places, return_inverse=True)
    frames = np.stack([preparation.fit(frame) for frame in read(distinct.tolist())])
    return np.asarray(frames[inverse.reshape(places.shape)])

"""A motion stream from any transformers video model: the mean of its last layer's tokens."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers.utils.hub import cached_file

from alsonet.common.errors import InputError, first_line
from alsonet.video.frames import Footage
from alsonet.video.pretrained import load_model, loading
from alsonet.video.windows import Preparation, gather_windows

WINDOW_SECONDS = 2.0  # about what the Kinetics models saw in training
WINDOWS_A_CALL = 4
PROCESSOR_FILES = ("video_preprocessor_config.json", "preprocessor_config.json")


class VideoModelBackbone:
    def __init__(self, name: str, rows: int, device: torch.device) -> None:
        self.name, self.rows = name, rows
        self.device = device
        with loading(name, "video"):
            model, _ = load_model(name)
            config = model.config
            self.frames = getattr(config, "num_frames", getattr(config, "frames_per_clip", 0))
            if not self.frames:
                raise ValueError("its configuration gives no number of frames")
            self.preparation = read_preparation(name)
        self.model = model.to(self.device)

    def read(self, footage: Footage) -> np.ndarray:
        """Windows spread evenly over the video: [rows, frames, height, width, 3]."""
        timeline = footage.timeline
        span = min(WINDOW_SECONDS, timeline.duration)
        latest = timeline.start + timeline.duration - span
        starts = np.clip(np.array(timeline.middles(self.rows)) - span / 2, timeline.start, latest)
        times = starts[:, None] + span * (np.arange(self.frames) + 0.5) / self.frames
        return gather_windows(times, footage.at, self.preparation)

    @torch.inference_mode()
    def embed(self, inputs: np.ndarray) -> np.ndarray:
        rows = []
        for start in range(0, len(inputs), WINDOWS_A_CALL):
            pixels = self.preparation.normalise(inputs[start : start + WINDOWS_A_CALL], self.device)
            try:
                output = self.model(pixels.permute(0, 1, 4, 2, 3).contiguous())
            except (RuntimeError, TypeError, ValueError) as error:
                raise InputError(f"{self.name}: fails on video ({first_line(error)})") from None
            rows.append(output.last_hidden_state.mean(1).cpu())
        return np.asarray(torch.cat(rows))


def read_preparation(name: str) -> Preparation:
    """From the processor's settings, because its own code needs torchvision."""
    files = (
        cached_file(name, each, _raise_exceptions_for_missing_entries=False)
        for each in PROCESSOR_FILES
    )
    file = next(filter(None, files), None)
    if file is None:
        raise ValueError(f"it has no {PROCESSOR_FILES[1]}")
    config = json.loads(Path(file).read_bytes())
    resize = _size(config.get("size", 224))
    crop = (
        _size(config.get("crop_size") or resize) if config.get("do_center_crop", True) else resize
    )
    mean, spread = config.get("image_mean", [0.5] * 3), config.get("image_std", [0.5] * 3)
    if not config.get("do_normalize", True):
        mean, spread = [0] * 3, [1] * 3
    offset = int(config.get("offset", False))  # ViViT scales to [-1, 1]
    scale = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    return Preparation(
        resize=resize,
        crop=(crop, crop) if isinstance(crop, int) else crop,
        mean=tuple(value + offset for value in mean),
        spread=tuple(spread),
        scale=scale,
        resample=config.get("resample", Preparation.resample),
    )


def _size(size: Any) -> int | tuple[int, int]:
    if isinstance(size, int):
        return size
    if isinstance(size, tuple):
        return size[0], size[1]
    return size.get("shortest_edge") or (size["width"], size["height"])

"""A motion stream from a transformers video model: the mean of its last layer's tokens."""

import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers.utils.hub import cached_file

from alsonet.common.errors import InputError, first_line
from alsonet.features.backbones.precision import Compute
from alsonet.features.backbones.preprocessing import Preparation
from alsonet.features.backbones.pretrained import (
    check_repeatable,
    disk_first,
    load_model,
    loading,
    trial_picture,
)
from alsonet.store.recipes import Recipe
from alsonet.video.files import Timeline
from alsonet.video.reading import Wanted

WINDOW_SECONDS = 2.0  # about what the Kinetics models saw in training
WINDOWS_A_CALL = 4
PROCESSOR_FILES = ("video_preprocessor_config.json", "preprocessor_config.json")


class VideoModelBackbone:
    def __init__(self, recipe: Recipe, compute: Compute) -> None:
        self.name, self.count = str(recipe.backbone), recipe.rows
        self.compute, self.arithmetic = compute, compute.arithmetic
        with loading(self.name, "video"):
            model, _ = load_model(self.name, recipe.revision)
            config = model.config
            self.frames = getattr(config, "num_frames", getattr(config, "frames_per_clip", 0))
            if not self.frames:
                raise ValueError("its configuration gives no number of frames")
            self.preparation = disk_first(read_preparation, self.name, recipe.revision)
        self.model = model.to(compute.device)
        has_predictor = "skip_predictor" in inspect.signature(model.forward).parameters  # V-JEPA
        self.options = {"skip_predictor": True} if has_predictor else {}
        trial = np.stack([self.prepare(trial_picture())] * self.frames)[None]
        check_repeatable(self.name, lambda: self.embed(trial))

    def wanted(self, timeline: Timeline) -> Wanted:
        """Windows spread evenly over the video: [vectors, frames]."""
        span = min(WINDOW_SECONDS, timeline.duration)
        latest = timeline.start + timeline.duration - span
        starts = np.clip(np.array(timeline.middles(self.count)) - span / 2, timeline.start, latest)
        return Wanted(starts[:, None] + span * (np.arange(self.frames) + 0.5) / self.frames)

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return self.preparation.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        calls = torch.split(torch.from_numpy(inputs), WINDOWS_A_CALL)
        try:
            return self.compute.run(self.name, lambda: torch.cat([self._pooled(w) for w in calls]))
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{self.name}: fails on video ({first_line(error)})") from None

    def _pooled(self, windows: torch.Tensor) -> Any:
        pixels = self.preparation.normalise(windows.to(self.compute.device))
        return self.model(pixels.contiguous(), **self.options).last_hidden_state.mean(1)


def read_preparation(name: str, **options: Any) -> Preparation:
    """From the processor's settings, because its own code needs torchvision."""
    options |= {
        "_raise_exceptions_for_missing_entries": False,
        "_raise_exceptions_for_connection_errors": False,
    }
    file = next(filter(None, (cached_file(name, f, **options) for f in PROCESSOR_FILES)), None)
    if file is None:
        raise FileNotFoundError(f"it has no {PROCESSOR_FILES[1]}")
    return Preparation.of(json.loads(Path(file).read_bytes()))

"""The agents stream: DETR's decoder state for each person that it finds."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from alsonet.common.devices import default_device
from alsonet.common.errors import InputError
from alsonet.features.backbones.pretrained import disk_first, loading
from alsonet.store.features import FEATURE_TYPE
from alsonet.video.frames import even_frames

MAX_AGENTS = 35
MIN_SCORE = 0.7
RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class PersonDetector:
    def __init__(self, name: str) -> None:
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        with loading(name, "DETR"):
            self.processor = disk_first(
                partial(AutoImageProcessor.from_pretrained, backend="pil"), name
            )
            self.model = _load_detr(name).to(default_device()).eval()
            self.person = self.model.config.label2id["person"]

    @torch.inference_mode()
    def find(self, frame: Image.Image) -> np.ndarray:
        """[people, width], the surest first."""
        pixels = self.processor(frame, return_tensors="pt")["pixel_values"]
        output = self.model(pixel_values=pixels.to(self.model.device))
        scores, queries = output.logits[0].softmax(-1)[:, self.person].sort(descending=True)
        return np.asarray(
            output.last_hidden_state[0, queries[scores >= MIN_SCORE][:MAX_AGENTS]].cpu()
        )

    def embed_videos(
        self, videos: Iterable[Path], snippets: int
    ) -> Iterator[np.ndarray | InputError]:
        """For each video, one vector a person: the snippet's number, then the feature."""
        for video in videos:
            try:
                yield numbered_vectors(map(self.find, even_frames(video, snippets)))
            except InputError as error:
                yield error


def numbered_vectors(snippets: Iterable[np.ndarray]) -> np.ndarray:
    vectors = [np.insert(people, 0, number, axis=1) for number, people in enumerate(snippets)]
    return np.concatenate(vectors).astype(FEATURE_TYPE)


def _load_detr(name: str) -> Any:
    """The published checkpoints name timm's ResNet, which needs torchvision; this is its twin."""
    values, _ = transformers.DetrConfig.get_config_dict(name)
    renames = None
    if not values.get("backbone_config"):
        if values.get("dilation") or values.get("backbone") not in RESNET_DEPTHS:
            raise ValueError("its backbone is not a plain ResNet-50 or ResNet-101")
        stages = [f"stage{number}" for number in range(1, 5)]
        resnet = {"depths": RESNET_DEPTHS[values.pop("backbone")], "out_features": stages}
        values["backbone_config"] = {"model_type": "resnet", **resnet}
        renames = dict(_resnet_renames())
    detr: Any = transformers.DetrForObjectDetection
    load = partial(
        detr.from_pretrained,
        config=transformers.DetrConfig.from_dict(values),
        key_mapping=renames,
        output_loading_info=True,
    )
    model, report = disk_first(load, name)
    if report["missing_keys"]:
        raise ValueError(f"the checkpoint lacks weights, such as {min(report['missing_keys'])}")
    return model


def _resnet_renames() -> Iterator[tuple[str, str]]:
    for number, (short, long) in enumerate([("conv", "convolution"), ("bn", "normalization")]):
        yield rf"model\.{short}1\.", f"model.embedder.embedder.{long}."
        for stage in range(4):
            theirs, ours = rf"layer{stage + 1}\.(\d+)", rf"encoder.stages.{stage}.layers.\1"
            yield rf"{theirs}\.downsample\.{number}\.", f"{ours}.shortcut.{long}."
            for unit in range(3):
                yield rf"{theirs}\.{short}{unit + 1}\.", f"{ours}.layer.{unit}.{long}."

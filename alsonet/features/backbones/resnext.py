"""The paper's motion stream: Hara et al.'s 3D ResNeXt-101, from its published Kinetics file."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from alsonet.common.errors import InputError
from alsonet.features.backbones.precision import Compute
from alsonet.features.backbones.preprocessing import Preparation
from alsonet.video.files import Timeline
from alsonet.video.reading import Wanted

WINDOW, WINDOW_STRIDE = 16, 8
PREPARATION = Preparation(resize=112, crop=(112, 112), mean=(114.7748, 107.7354, 99.4750))


class Bottleneck(nn.Module):
    """Here and in `ResNeXt3D`, the attributes have the names that the file uses."""

    def __init__(self, inputs: int, inner: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(inputs, inner, 1, bias=False)
        self.bn1 = nn.BatchNorm3d(inner)
        self.conv2 = nn.Conv3d(inner, inner, 3, stride, padding=1, groups=32, bias=False)
        self.bn2 = nn.BatchNorm3d(inner)
        self.conv3 = nn.Conv3d(inner, 2 * inner, 1, bias=False)
        self.bn3 = nn.BatchNorm3d(2 * inner)
        self.downsample = nn.Sequential()
        if inputs != 2 * inner:
            self.downsample.append(nn.Conv3d(inputs, 2 * inner, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm3d(2 * inner))

    def forward(self, x: Tensor) -> Tensor:
        y = F.relu(self.bn1(self.conv1(x)))
        y = F.relu(self.bn2(self.conv2(y)))
        return F.relu(self.bn3(self.conv3(y)) + self.downsample(x))


class ResNeXt3D(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(3, 64, 7, (1, 2, 2), padding=3, bias=False)
        self.bn1 = nn.BatchNorm3d(64)
        self.layer1 = _layer(64, 128, blocks=3, stride=1)
        self.layer2 = _layer(256, 256, blocks=4, stride=2)
        self.layer3 = _layer(512, 512, blocks=23, stride=2)
        self.layer4 = _layer(1024, 1024, blocks=3, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        """[windows, 3, frames, height, width] -> [windows, 2048]."""
        x = F.max_pool3d(F.relu(self.bn1(self.conv1(x))), 3, stride=2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return torch.mean(x, (2, 3, 4))


class ResNeXtBackbone:
    def __init__(self, path: Path, count: int, compute: Compute) -> None:
        self.name, self.count = str(path), count
        self.compute, self.arithmetic = compute, compute.arithmetic
        self.network = load_resnext(path).to(compute.device)

    def wanted(self, timeline: Timeline) -> Wanted:
        """Windows of consecutive frames, thinned evenly: [vectors or fewer, 16]."""
        starts = np.arange(0, max(1, timeline.frames - WINDOW + WINDOW_STRIDE), WINDOW_STRIDE)
        if len(starts) > self.count:
            starts = starts[(2 * np.arange(self.count) + 1) * len(starts) // (2 * self.count)]
        return Wanted(starts[:, None] + np.arange(WINDOW), numbered=True)

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return PREPARATION.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        pixels = PREPARATION.normalise(torch.from_numpy(inputs).to(self.compute.device))
        return self.compute.run(self.name, lambda: self.network(pixels.transpose(1, 2)))


def load_resnext(path: Path) -> ResNeXt3D:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        weights = {key.removeprefix("module."): value for key, value in saved["state_dict"].items()}
    except Exception:  # the unpickler raises many kinds
        raise InputError(f"{path}: cut short, or not a file of weights with a state_dict") from None
    with torch.random.fork_rng(devices=[]):
        network = ResNeXt3D()
    try:
        network.load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    except RuntimeError:
        raise InputError(f"{path}: not the weights of a 3D ResNeXt-101") from None
    return network.eval()


def _layer(inputs: int, inner: int, blocks: int, stride: int) -> nn.Sequential:
    later = (Bottleneck(2 * inner, inner, 1) for _ in range(blocks - 1))
    return nn.Sequential(Bottleneck(inputs, inner, stride), *later)

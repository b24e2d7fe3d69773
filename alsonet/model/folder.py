"""A network and its teacher on disk: JSON and safetensors, never a pickle."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Self, TypeVar

import torch

from alsonet.common.devices import default_device
from alsonet.common.files import atomic
from alsonet.model.config import ModelConfig, read_config
from alsonet.model.network import Network
from alsonet.model.settings import Architecture
from alsonet.model.weights import load_weights, save_weights
from alsonet.store import migrations
from alsonet.store.model_folder import CONFIG, TEACHER_WEIGHTS, WEIGHTS

Net = TypeVar("Net", bound=Network)


@dataclass(frozen=True)
class TrainedModel:
    NETWORK: ClassVar[type[Network]] = Network

    config: ModelConfig
    network: Network
    teacher: Network

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        """In evaluation mode, on `device` or else on the GPU if there is one."""
        config, device = read_config(folder), device or default_device()
        network = teacher = load_network(cls.NETWORK, config.architecture, folder / WEIGHTS, device)
        if config.teacher_architecture is not None:
            teacher = load_network(
                Network, config.teacher_architecture, folder / TEACHER_WEIGHTS, device
            )
        return cls(config, network, teacher)

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            self._write(scratch)

    def _write(self, folder: Path) -> None:
        self.config.save(folder / CONFIG)
        save_weights(self.network, folder / WEIGHTS)
        if self.config.teacher_architecture is not None:
            save_weights(self.teacher, folder / TEACHER_WEIGHTS)


def load_network(
    kind: type[Net], architecture: Architecture, path: Path, device: torch.device
) -> Net:
    return load_weights(partial(kind, architecture), path, CONFIG, migrations.weight_name).to(
        device
    )

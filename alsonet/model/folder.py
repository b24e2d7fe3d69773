"""A network and its teacher on disk: JSON and safetensors, never a pickle."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import torch
from pydantic import Field, model_validator

from alsonet.common.devices import default_device
from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.common.records import StoredRecord
from alsonet.model.network import Network
from alsonet.model.settings import Architecture
from alsonet.model.weights import load_weights, save_weights
from alsonet.store import migrations
from alsonet.store.corpus import Vocabulary
from alsonet.store.model_folder import CONFIG, SKIPPED, TEACHER_WEIGHTS, WEIGHTS
from alsonet.store.recipes import Recipe

Net = TypeVar("Net", bound=Network)


class ModelConfig(StoredRecord):
    """A model folder's `model.json`."""

    VERSION = 3  # version 2 has no distilled models, and version 1 has shorter recipes

    architecture: Architecture
    teacher_architecture: Architecture | None  # None: it is a teacher, or is distilled
    features: dict[str, Recipe]
    decode: dict[str, Any]  # for the decoders, which check it
    words: list[str]
    verbs: list[str]
    verb_forms: dict[str, list[str]] = Field(default_factory=dict)  # lemma -> its words
    has_neighbours: bool = False
    phrasebook_words: list[str] | None = None  # those beyond `words`; None: no phrasebook
    extra_clips: int = 0  # that gave only their captions to a distilled model's teacher

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for each in filter(None, [self.architecture, self.teacher_architecture]):
            if len(Vocabulary(self.words)) != each.vocabulary_size:
                raise ValueError("damaged, its words do not fit its architecture")
            if each.action_streams and len(self.verbs) != each.verb_count:
                raise ValueError("damaged, its verbs do not fit its architecture")
            if not self.features.keys() >= each.streams.keys():
                raise ValueError("damaged, its features do not fit its architecture")
            if each.network.layers != self.architecture.network.layers:
                raise ValueError("damaged, its teacher has another number of layers")
        known = set(self.words)
        if not all(forms and known.issuperset(forms) for forms in self.verb_forms.values()):
            raise ValueError("damaged, its verb forms are not among its words")
        return self


def read_config(folder: Path) -> ModelConfig:
    if (folder / SKIPPED).is_file():
        raise InputError(f"{folder}: not trained, {(folder / SKIPPED).read_text()}")
    if not (folder / CONFIG).is_file():
        cause = f"not a model folder, it has no {CONFIG}" if folder.exists() else "no such folder"
        if (plus := folder / "alsonet-plus").is_dir():
            cause += f"; did you mean {plus}?"
        raise InputError(f"{folder}: {cause}")
    return ModelConfig.load(folder / CONFIG)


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

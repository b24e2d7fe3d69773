"""A whole captioner on disk: JSON and safetensors, never a pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import atomic
from alsonet.common.records import StoredRecord
from alsonet.decoding.generator import Generator
from alsonet.decoding.passes import Passes
from alsonet.decoding.prepacked import prepack
from alsonet.decoding.settings import DecodeSettings
from alsonet.model.network import Network
from alsonet.model.settings import Architecture
from alsonet.store.features import Recipe
from alsonet.store.vocabulary import Vocabulary

CARD, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
SKIPPED = "skipped.txt"  # stands alone in the folder of a variant that the dataset cannot train


class ModelCard(StoredRecord):
    architecture: Architecture
    teacher_architecture: Architecture | None  # None: the model is itself a teacher
    features: dict[str, Recipe]
    decode: DecodeSettings
    words: list[str]
    verbs: list[str]


@dataclass(frozen=True)
class TrainedModel:
    card: ModelCard
    network: Network
    teacher: Network

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        """In evaluation mode, on `device` or else on the GPU if there is one."""
        if (folder / SKIPPED).is_file():
            raise InputError(f"{folder}: not trained, {(folder / SKIPPED).read_text()}")
        if not (folder / CARD).is_file():
            cause = f"not a model folder, it has no {CARD}" if folder.exists() else "no such folder"
            raise InputError(f"{folder}: {cause}")
        device = device or torch.device("cuda" if torch.cuda.is_available() else "cpu")
        card = ModelCard.load(folder / CARD)
        if len(Vocabulary(card.words)) != card.architecture.vocabulary_size:
            raise InputError(f"{folder / CARD}: damaged, its words do not fit its architecture")
        network = teacher = _load_network(card.architecture, folder / WEIGHTS).to(device)
        if card.teacher_architecture is not None:
            teacher = _load_network(card.teacher_architecture, folder / TEACHER_WEIGHTS).to(device)
        return cls(card, network, teacher)

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.card.save(scratch / CARD)
            (scratch / WEIGHTS).write_bytes(save(self.network.state_dict()))
            if self.card.teacher_architecture is not None:
                (scratch / TEACHER_WEIGHTS).write_bytes(save(self.teacher.state_dict()))

    def generator(
        self, settings: DecodeSettings | None = None, passes: Passes | None = None
    ) -> Generator:
        """A generator tuned for inference. `passes` stand in for the float32 networks."""
        network = prepack(self.network)
        teacher = network if self.teacher is self.network else prepack(self.teacher)
        vocabulary = Vocabulary(self.card.words)
        return Generator(network, teacher, vocabulary, settings or self.card.decode, passes)


def _load_network(architecture: Architecture, path: Path) -> Network:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    network = Network(architecture)
    try:
        network.load_state_dict(load_file(path))
    except SafetensorError as error:
        raise InputError(f"{path}: damaged or cut short ({first_line(error)})") from None
    except RuntimeError:
        raise InputError(f"{path}: the weights do not fit the architecture in {CARD}") from None
    return network.eval()

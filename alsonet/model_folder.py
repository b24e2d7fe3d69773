"""A whole captioner on disk: JSON and safetensors, never a pickle."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from pydantic import Field, model_validator

from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.common.records import StoredRecord
from alsonet.consensus.neighbours import Neighbours
from alsonet.decoding.generator import Generator
from alsonet.decoding.passes import Passes
from alsonet.decoding.prepacked import prepack
from alsonet.decoding.settings import DecodeSettings
from alsonet.model.network import Network
from alsonet.model.settings import Architecture
from alsonet.model.weights import load_weights, save_weights
from alsonet.store.features import FORMAT_VERSION, Recipe
from alsonet.store.vocabulary import Vocabulary

CARD, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
NEIGHBOURS = "neighbours.safetensors"
SKIPPED = "skipped.txt"  # stands alone in the folder of a variant that the dataset cannot train


class ModelCard(StoredRecord):
    VERSION = FORMAT_VERSION  # it changes with the recipes

    architecture: Architecture
    teacher_architecture: Architecture | None  # None: the model is itself a teacher
    features: dict[str, Recipe]
    decode: DecodeSettings
    words: list[str]
    verbs: list[str]
    verb_forms: dict[str, list[str]] = Field(default_factory=dict)  # lemma -> its words
    has_neighbours: bool = False

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for each in filter(None, [self.architecture, self.teacher_architecture]):
            if len(Vocabulary(self.words)) != each.vocabulary_size:
                raise ValueError("damaged, its words do not fit its architecture")
            if each.action_streams and len(self.verbs) != each.verb_count:
                raise ValueError("damaged, its verbs do not fit its architecture")
            if not self.features.keys() >= each.streams.keys():
                raise ValueError("damaged, its features do not fit its architecture")
        known = set(self.words)
        if not all(forms and known.issuperset(forms) for forms in self.verb_forms.values()):
            raise ValueError("damaged, its verb forms are not among its words")
        return self


@dataclass(frozen=True)
class TrainedModel:
    card: ModelCard
    network: Network
    teacher: Network
    neighbours: Neighbours | None = None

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
        network = teacher = _load_network(card.architecture, folder / WEIGHTS).to(device)
        if card.teacher_architecture is not None:
            teacher = _load_network(card.teacher_architecture, folder / TEACHER_WEIGHTS).to(device)
        neighbours = None
        if card.has_neighbours:
            neighbours = Neighbours.load(folder / NEIGHBOURS, card.architecture)
        return cls(card, network, teacher, neighbours)

    def with_neighbours(self, neighbours: Neighbours) -> Self:
        card = self.card.model_copy(update={"has_neighbours": True})
        return replace(self, card=card, neighbours=neighbours)

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.card.save(scratch / CARD)
            save_weights(self.network, scratch / WEIGHTS)
            if self.card.teacher_architecture is not None:
                save_weights(self.teacher, scratch / TEACHER_WEIGHTS)
            if self.neighbours is not None:
                self.neighbours.save(scratch / NEIGHBOURS)

    def generator(
        self, settings: DecodeSettings | None = None, passes: Passes | None = None
    ) -> Generator:
        """A generator tuned for inference. `passes` stand in for the float32 networks."""
        network = prepack(self.network)
        teacher = network if self.teacher is self.network else prepack(self.teacher)
        vocabulary, settings = Vocabulary(self.card.words), settings or self.card.decode
        return Generator(network, teacher, vocabulary, settings, passes, self.neighbours)


def _load_network(architecture: Architecture, path: Path) -> Network:
    return load_weights(lambda: Network(architecture), path, CARD)

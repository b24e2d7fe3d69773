"""All that a model folder holds: the networks, their decoding settings, and what plus adds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from alsonet.consensus.generator import ConsensusGenerator, PhrasebookGenerator
from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.decoding.generator import Generator
from alsonet.decoding.passes import Passes
from alsonet.decoding.prepacked import prepack
from alsonet.decoding.settings import DecodeSettings
from alsonet.model.folder import TrainedModel
from alsonet.store.model_files import CARD, NEIGHBOURS, PHRASEBOOK
from alsonet.store.vocabulary import Vocabulary


@dataclass(frozen=True)
class WholeModel(TrainedModel):
    neighbours: Neighbours | None = None
    phrasebook: Phrasebook | None = None

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        model = super().load(folder, device)
        DecodeSettings.parse(model.card.decode, folder / CARD, ("decode",))
        if not model.card.has_neighbours:
            return model
        neighbours = Neighbours.load(folder / NEIGHBOURS, model.card.architecture)
        if model.card.phrasebook_words is None:
            return model.with_neighbours(neighbours)
        vocabulary = Vocabulary([*model.card.words, *model.card.phrasebook_words])
        book = Phrasebook.load(folder / PHRASEBOOK, vocabulary, neighbours)
        if any(recipe.from_text for recipe in model.card.features.values()):
            book = replace(book, cider_scale=1)  # format 2 holds a scale that no video measured
        return model.with_phrasebook(book)

    @property
    def decode(self) -> DecodeSettings:
        return DecodeSettings.model_validate(self.card.decode)

    def with_neighbours(self, neighbours: Neighbours) -> Self:
        card = self.card.model_copy(update={"has_neighbours": True, "phrasebook_words": None})
        return replace(self, card=card, neighbours=neighbours, phrasebook=None)

    def with_phrasebook(self, book: Phrasebook) -> Self:
        further = list(book.vocabulary.words[len(self.card.words) :])
        card = self.card.model_copy(update={"has_neighbours": True, "phrasebook_words": further})
        return replace(self, card=card, neighbours=book.neighbours, phrasebook=book)

    def generator(
        self, settings: DecodeSettings | None = None, passes: Passes | None = None
    ) -> Generator:
        """A generator tuned for inference. `passes` stand in for the float32 networks."""
        network = prepack(self.network)
        teacher = network if self.teacher is self.network else prepack(self.teacher)
        if self.phrasebook:
            return PhrasebookGenerator(
                self.phrasebook, network, teacher, settings or self.decode, passes
            )
        parts = network, teacher, Vocabulary(self.card.words), settings or self.decode, passes
        return ConsensusGenerator(self.neighbours, *parts) if self.neighbours else Generator(*parts)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.neighbours is not None:
            self.neighbours.save(folder / NEIGHBOURS)
        if self.phrasebook is not None:
            self.phrasebook.save(folder / PHRASEBOOK)

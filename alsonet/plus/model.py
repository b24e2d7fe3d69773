"""A model folder of `alsonet-plus`: ALSO-Net with its neighbours and its phrasebook."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from alsonet.decoding.generator import Decoders
from alsonet.decoding.loaded import LoadedModel
from alsonet.plus.consensus import (
    plus_decoders,
)
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.phrasebook import Phrasebook, load_parts
from alsonet.store.corpus import Vocabulary
from alsonet.store.model_folder import NEIGHBOURS, PHRASEBOOK


@dataclass(frozen=True)
class PlusModel(LoadedModel):
    neighbours: Neighbours | None = None
    phrasebook: Phrasebook | None = None

    @classmethod
    def load(cls, folder: Path, device: torch.device | None = None) -> Self:
        model = super().load(folder, device)
        if not model.config.has_neighbours:
            return model
        neighbours, book = load_parts(folder, model.config)
        return replace(model, neighbours=neighbours, phrasebook=book)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.phrasebook.vocabulary if self.phrasebook else super().vocabulary

    def with_neighbours(self, neighbours: Neighbours) -> Self:
        config = self.config.model_copy(update={"has_neighbours": True, "phrasebook_words": None})
        return replace(self, config=config, neighbours=neighbours, phrasebook=None)

    def with_phrasebook(self, book: Phrasebook) -> Self:
        further = list(book.vocabulary.words[len(self.config.words) :])
        config = self.config.model_copy(
            update={"has_neighbours": True, "phrasebook_words": further}
        )
        return replace(self, config=config, neighbours=book.neighbours, phrasebook=book)

    def _own_decoders(self) -> Decoders:
        return plus_decoders(self.neighbours, self.phrasebook) if self.neighbours else {}

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.neighbours is not None:
            self.neighbours.save(folder / NEIGHBOURS)
        if self.phrasebook is not None:
            self.phrasebook.save(folder / PHRASEBOOK)

"""A model folder of `alsonet-plus`: ALSO-Net with its neighbours and its phrasebook."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import torch

from alsonet.decoding.generator import Decoder, LoadedModel
from alsonet.decoding.settings import DecoderName
from alsonet.plus.consensus import consensus_with_neighbours, consensus_with_phrasebook
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.phrasebook import Phrasebook
from alsonet.store import migrations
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
        neighbours = Neighbours.load(folder / NEIGHBOURS, model.config.architecture)
        if model.config.phrasebook_words is None:
            return model.with_neighbours(neighbours)
        vocabulary = Vocabulary([*model.config.words, *model.config.phrasebook_words])
        book = Phrasebook.load(folder / PHRASEBOOK, vocabulary, neighbours)
        is_from_text = any(recipe.from_text for recipe in model.config.features.values())
        scale = migrations.cider_scale(book.cider_scale, is_from_text and not book.grounding)
        return model.with_phrasebook(replace(book, cider_scale=scale))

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

    def _decoders(self) -> dict[DecoderName, Decoder]:
        if self.phrasebook:
            return {
                "consensus": partial(consensus_with_phrasebook, self.phrasebook),
                **super()._decoders(),
            }
        if self.neighbours:
            return {
                "consensus": partial(consensus_with_neighbours, self.neighbours),
                **super()._decoders(),
            }
        return super()._decoders()

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.neighbours is not None:
            self.neighbours.save(folder / NEIGHBOURS)
        if self.phrasebook is not None:
            self.phrasebook.save(folder / PHRASEBOOK)

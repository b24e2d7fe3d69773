"""All that a model folder holds: the networks, their decoding settings, and what plus adds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from alsonet.consensus.composing import Choice, compose
from alsonet.consensus.decoder import decode_by_consensus
from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.decoding.generator import Caption, Generator
from alsonet.decoding.one_pass import OnePassGenerator
from alsonet.decoding.prepacked import prepack
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.folder import TrainedModel
from alsonet.model.network import Network
from alsonet.model.parallel import Draft
from alsonet.model.passes import Passes
from alsonet.store import older
from alsonet.store.model_files import CARD, NEIGHBOURS, PHRASEBOOK
from alsonet.store.vocabulary import Vocabulary

RUNNERS_UP = 4


class ConsensusGenerator(Generator):
    PARALLEL_DEFAULT: DecoderName = "consensus"

    def __init__(
        self,
        neighbours: Neighbours,
        network: Network,
        teacher: Network,
        vocabulary: Vocabulary,
        settings: DecodeSettings,
        passes: Passes | None = None,
    ) -> None:
        super().__init__(network, teacher, vocabulary, settings, passes)
        self.neighbours = neighbours

    def _in_parallel(
        self,
        streams: Sequence[Tensor],
        decoder: DecoderName,
        min_length: int,
        record: bool,
        steering: Steering | None,
    ) -> list[Draft]:
        if decoder != "consensus":
            return super()._in_parallel(streams, decoder, min_length, record, steering)
        template, caption = self._by_consensus(streams, min_length, steering)
        return [template, caption] if record else [caption]

    def _by_consensus(
        self, streams: Sequence[Tensor], min_length: int, steering: Steering | None
    ) -> Sequence[Draft]:
        pictures = len(self.network.architecture.streams)
        return decode_by_consensus(
            self.passes, self.neighbours, streams, pictures, self.settings, min_length, steering
        )


class PhrasebookGenerator(ConsensusGenerator):
    def __init__(
        self,
        book: Phrasebook,
        network: Network,
        teacher: Network,
        settings: DecodeSettings,
        passes: Passes | None = None,
    ) -> None:
        super().__init__(book.neighbours, network, teacher, book.vocabulary, settings, passes)
        self.book = book

    def _by_consensus(
        self, streams: Sequence[Tensor], min_length: int, steering: Steering | None
    ) -> Sequence[Draft]:
        shape = self.network.architecture
        return compose(self.passes, self.book, shape, streams, self.settings, min_length, steering)

    def _caption(self, drafts: Sequence[Draft], clip: int) -> Caption:
        caption, last = super()._caption(drafts, clip), drafts[-1]
        if not isinstance(last, Choice):
            return caption
        expected = self.book.cider_scale * max(0.0, float(last.agreement[clip]))
        ranked = dict.fromkeys(
            " ".join(self.vocabulary.decode(t)) for t in last.ranked[clip].tolist()
        )
        return replace(
            caption,
            expected_cider=expected,
            runners_up=tuple(ranked)[1 : 1 + RUNNERS_UP],
            is_doubtful=last.is_doubtful[clip],
        )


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
        is_from_text = any(recipe.from_text for recipe in model.card.features.values())
        scale = older.cider_scale(book.cider_scale, is_from_text and not book.grounding)
        return model.with_phrasebook(replace(book, cider_scale=scale))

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
        if self.card.architecture.distilled:
            return OnePassGenerator(*parts)
        return ConsensusGenerator(self.neighbours, *parts) if self.neighbours else Generator(*parts)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        if self.neighbours is not None:
            self.neighbours.save(folder / NEIGHBOURS)
        if self.phrasebook is not None:
            self.phrasebook.save(folder / PHRASEBOOK)

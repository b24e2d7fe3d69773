"""Generators that have the decoder `consensus` as well."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from alsonet.consensus.composing import Choice, compose
from alsonet.consensus.decoder import decode_by_consensus
from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.decoding.generator import Caption, Generator
from alsonet.decoding.passes import Passes
from alsonet.decoding.policies import Draft
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.network import Network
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
            caption, expected_cider=expected, runners_up=tuple(ranked)[1 : 1 + RUNNERS_UP]
        )

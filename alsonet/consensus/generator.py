"""A generator that has the decoder `consensus` as well."""

from collections.abc import Sequence

from torch import Tensor

from alsonet.consensus.decoder import decode_by_consensus
from alsonet.consensus.neighbours import Neighbours
from alsonet.decoding.generator import Generator
from alsonet.decoding.passes import Passes
from alsonet.decoding.policies import Draft
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.network import Network
from alsonet.store.vocabulary import Vocabulary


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
        pictures = len(self.network.architecture.streams)
        template, caption = decode_by_consensus(
            self.passes, self.neighbours, streams, pictures, self.settings, min_length, steering
        )
        return [template, caption] if record else [caption]

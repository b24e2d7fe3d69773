"""The folder of an `alsonet-distilled`, ready to decode."""

from dataclasses import dataclass

from alsonet.decoding.generator import Decoders
from alsonet.decoding.loaded import LoadedModel
from alsonet.distilled.decoder import distilled_decoders
from alsonet.distilled.network import DistilledNetwork
from alsonet.distilled.paths import WordOrder
from alsonet.model.network import Network


@dataclass(frozen=True)
class DistilledModel(LoadedModel):
    NETWORK = DistilledNetwork

    def _own_decoders(self) -> Decoders:
        return distilled_decoders(WordOrder.of(self.network.state_dict()))

    def _tuned(self, network: Network) -> Network:
        """Its products are so small that calling oneDNN costs more than it saves."""
        return network

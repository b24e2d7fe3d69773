"""The network's share of parallel decoding, as functions from tensors to tensors.

Keeping them free of control flow lets `captioning/int8.py` hand them to ONNX Runtime.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from torch import Tensor, nn

from alsonet.model.decoder import Memory
from alsonet.model.network import Encoding, Network
from alsonet.model.packing import Packed
from alsonet.model.settings import MAX_ALTERNATIVES
from alsonet.store.vocabulary import FIRST_WORD, MASK

Pass = Callable[..., tuple[Tensor, ...]]


class NetworkPass(nn.Module):
    """Takes records field by field, because an exported graph knows only tensors."""

    def __init__(self, network: Network, raised_verbs: Sequence[int] = ()) -> None:
        super().__init__()
        self.network, self.raised_verbs = network, raised_verbs

    def encode(self, streams: Sequence[Tensor]) -> Encoding:
        names = self.network.architecture.input_widths
        return self.network.encode(dict(zip(names, streams, strict=True)), self.raised_verbs)

    def log_probs(self, memory: Memory, packed: Sequence[Tensor]) -> Tensor:
        decoder = self.network.decoder
        logits: Tensor = decoder.to_logits(decoder(memory, Packed(*packed)))
        return logits.log_softmax(-1)


class Encode(NetworkPass):
    def forward(self, *streams: Tensor) -> tuple[Tensor, ...]:
        """The clips' `Memory`, then their length logits."""
        encoding = self.encode(streams)
        assert encoding.length_logits is not None
        return (*encoding.memory, encoding.length_logits)


class Predict(NetworkPass):
    def forward(
        self, keys: Tensor, values: Tensor, summary: Tensor, *packed: Tensor
    ) -> tuple[Tensor, ...]:
        """At each query: the likeliest real word, its log-probability, and that of `<mask>`."""
        log_probs = self.log_probs(Memory(keys, values, summary), packed)
        best, word = log_probs[:, FIRST_WORD:].max(-1)
        return word + FIRST_WORD, best, log_probs[:, MASK]


class Rank(NetworkPass):
    def forward(
        self, keys: Tensor, values: Tensor, summary: Tensor, *packed: Tensor
    ) -> tuple[Tensor, ...]:
        """As `Predict`, with several words at each query, the likeliest first."""
        log_probs = self.log_probs(Memory(keys, values, summary), packed)
        count = min(MAX_ALTERNATIVES, self.network.architecture.vocabulary_size - FIRST_WORD)
        best, words = log_probs[:, FIRST_WORD:].topk(count)
        return words + FIRST_WORD, best, log_probs[:, MASK]


class Rescore(NetworkPass):
    def forward(self, queries: Tensor, words: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The log-probability of each word at its query, from the streams and a `Packed`."""
        split = len(self.network.architecture.input_widths)
        log_probs = self.log_probs(self.encode(inputs[:split]).memory, inputs[split:])
        return (log_probs.flatten()[queries * log_probs.shape[1] + words],)


@dataclass(frozen=True)
class Passes:
    encode: Pass
    predict: Pass
    rescore: Pass
    rank: Pass
    layers: int  # of both networks' decoders, which decides how tokens are packed

    @classmethod
    def of(cls, network: Network, teacher: Network) -> Self:
        layers = network.architecture.network.layers
        return cls(Encode(network), Predict(network), Rescore(teacher), Rank(network), layers)

"""The network's share of parallel decoding, as functions from tensors to tensors.

Keeping them free of control flow lets `int8.py` hand the very same ones to ONNX Runtime.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from torch import Tensor, nn

from alsonet.model.decoder import Memory
from alsonet.model.network import Network
from alsonet.model.packing import Packed
from alsonet.store.vocabulary import FIRST_WORD, MASK

Pass = Callable[..., tuple[Tensor, ...]]


class NetworkPass(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def log_probs(self, tensors: tuple[Tensor, ...]) -> Tensor:
        """[queries, vocabulary], from the fields of a `Memory` and then of a `Packed`."""
        decoder, split = self.network.decoder, len(Memory._fields)
        states = decoder(Memory(*tensors[:split]), Packed(*tensors[split:]))
        logits: Tensor = decoder.to_logits(states)
        return logits.log_softmax(-1)


class Encode(NetworkPass):
    def forward(self, *streams: Tensor) -> tuple[Tensor, ...]:
        """The fields of `Memory`, then the length logits if the network has them."""
        encoding = self.network.encode(dict(zip(self.network.encoders, streams, strict=True)))
        if encoding.length_logits is None:
            return tuple(encoding.memory)
        return (*encoding.memory, encoding.length_logits)


class Predict(NetworkPass):
    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """At each query: the likeliest real word, its log-probability, and that of `<mask>`."""
        log_probs = self.log_probs(tensors)
        best, word = log_probs[:, FIRST_WORD:].max(-1)
        return word + FIRST_WORD, best, log_probs[:, MASK]


class Score(NetworkPass):
    def forward(self, queries: Tensor, words: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        """The log-probability of each of `words` at its query."""
        log_probs = self.log_probs(tensors)
        return (log_probs.flatten()[queries * log_probs.shape[1] + words],)


@dataclass(frozen=True)
class Passes:
    encode: Pass
    predict: Pass
    teacher_encode: Pass
    teacher_score: Pass

    @classmethod
    def of(cls, network: Network, teacher: Network) -> Self:
        return cls(Encode(network), Predict(network), Encode(teacher), Score(teacher))

"""The network's share of parallel decoding, as functions from tensors to tensors.

Keeping them free of control flow lets `captioning/int8.py` hand them to ONNX Runtime.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor, nn

from alsonet.model.decoder import Memory
from alsonet.model.network import Encoding, Network
from alsonet.model.packing import Packed, pack, to_device
from alsonet.model.settings import MAX_ALTERNATIVES
from alsonet.store.corpus import BOS, FIRST_WORD, MASK, PAD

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


@dataclass
class Draft:
    """Candidate captions in the making. The loop updates them between a policy's steps."""

    tokens: np.ndarray  # [clips, candidates, positions]
    log_probs: np.ndarray  # the same shape: each word's, when it was written; 0 on padding

    @property
    def masked(self) -> np.ndarray:
        return np.asarray(self.tokens == MASK)

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray((self.tokens != PAD).sum(-1))


def teacher_log_probs(passes: Passes, streams: Sequence[Tensor], tokens: np.ndarray) -> np.ndarray:
    """The teacher's log-probability of each word. A shared beginning is computed once."""
    inside, device = tokens != PAD, streams[0].device
    inputs = np.concatenate([np.full_like(tokens[..., :1], BOS), tokens[..., :-1]], axis=-1)
    inputs[~inside] = PAD
    same_beginning = np.logical_and.accumulate(inputs[:, :, None] == inputs[:, None], axis=-1)
    first_alike = same_beginning.argmax(axis=2)  # [clips, candidates, positions]
    wanted = inside & (first_alike == np.arange(tokens.shape[1])[:, None])
    query_numbers = wanted.cumsum().reshape(wanted.shape) - 1
    queries = np.take_along_axis(query_numbers, first_alike, axis=1)
    (scores,) = passes.rescore(
        to_device(queries[inside], device),
        to_device(tokens[inside], device),
        *streams,
        *pack(inputs, wanted, passes.layers, device, causal=True),
    )
    return _spread(scores, inside)


def predict_at(
    passes: Passes,
    memory: Sequence[Tensor],
    tokens: np.ndarray,
    places: np.ndarray,
    ranked: bool = False,
) -> list[np.ndarray]:
    """The outputs of the pass `predict`, or of `rank`, each in the shape of `places`."""
    predict = passes.rank if ranked else passes.predict
    outputs = predict(*memory, *pack(tokens, places, passes.layers, memory[0].device))
    return [_spread(output, places) for output in outputs]


def _spread(values: Tensor, places: np.ndarray) -> np.ndarray:
    """Put packed values back in their places, with zeros (`<pad>`) elsewhere."""
    packed = values.cpu().numpy()
    spread = np.zeros(places.shape + packed.shape[1:], packed.dtype)
    spread[places] = packed
    return spread

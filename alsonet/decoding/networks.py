"""The passes of torch's networks. They are free of control flow, so that they can be exported."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from alsonet.decoding.passes import Passes
from alsonet.model.decoder import Memory
from alsonet.model.network import Encoding, Network
from alsonet.model.packing import Packed, to_device
from alsonet.store.corpus import FIRST_WORD

RANKS = 8  # the words of a place that the pass `rank` gives


class NetworkPass(nn.Module):
    """Takes records field by field, because an exported graph knows only tensors."""

    KEPT = 0  # its first outputs, which stay on the device

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    @torch.inference_mode()
    def on_arrays(self, *inputs: Any) -> list[Any]:
        device = self.network.device
        outputs = self(*(to_device(x, device) if isinstance(x, np.ndarray) else x for x in inputs))
        return [*outputs[: self.KEPT], *(each.cpu().numpy() for each in outputs[self.KEPT :])]

    def encode(self, streams: Sequence[Tensor], raised: Tensor | None = None) -> Encoding:
        names = self.network.architecture.input_widths
        return self.network.encode(dict(zip(names, streams, strict=True)), raised)

    def log_probs(self, memory: Sequence[Tensor], packed: Sequence[Tensor]) -> Tensor:
        decoder = self.network.decoder
        logits: Tensor = decoder.to_logits(decoder(Memory(*memory), Packed(*packed)))
        return logits.log_softmax(-1)


class Encode(NetworkPass):
    KEPT = len(Memory._fields)

    def forward(self, raised: Tensor, *streams: Tensor) -> tuple[Tensor, ...]:
        """The fields of `Encoded`. `raised` marks the chosen verbs."""
        _, memory, *logits = self.encode(streams, raised)
        lengths, verbs = (memory.summary[:, :0] if each is None else each for each in logits)
        return *memory, lengths, verbs, self.network.expected_ciders(memory.summary)


class Predict(NetworkPass):
    def forward(self, asked: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        """From a `Memory` and a `Packed`. At each query: the likeliest real word, its
        log-probability, and those of the `asked` tokens."""
        log_probs = self.log_probs(inputs[: Encode.KEPT], inputs[Encode.KEPT :])
        best, words = self.likeliest(log_probs[:, FIRST_WORD:])
        return words + FIRST_WORD, best, log_probs.index_select(1, asked)

    def likeliest(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        return log_probs.max(-1)


class Rank(Predict):
    """As `Predict`, with several words at each query, the likeliest first."""

    def likeliest(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        return log_probs.topk(min(RANKS, self.network.architecture.vocabulary_size - FIRST_WORD))


class Rescore(NetworkPass):
    def forward(self, queries: Tensor, words: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The log-probability of each word at its query, from the streams and a `Packed`."""
        split = len(self.network.architecture.input_widths)
        log_probs = self.log_probs(self.encode(inputs[:split]).memory, inputs[split:])
        return (log_probs.flatten()[queries * log_probs.shape[1] + words],)


def passes_of(network: Network, teacher: Network) -> Passes:
    """Both must be in evaluation mode. A teacher is its own teacher."""
    modules = Encode(network), Predict(network), Rank(network), Rescore(teacher)
    return Passes(network.architecture, *(module.on_arrays for module in modules))

"""The network's share of parallel decoding, as functions from arrays to arrays.

`networks.py` makes them of torch's modules, and `captioning/exported.py` of ONNX Runtime's graphs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from alsonet.model.packing import pack_arrays
from alsonet.model.settings import Architecture
from alsonet.store.corpus import BOS, MASK, PAD

Pass = Callable[..., Sequence[Any]]


@dataclass(frozen=True)
class Passes:
    """`networks.py` says what each takes and gives."""

    architecture: Architecture
    encode: Pass
    predict: Pass
    rank: Pass
    rescore: Pass


class Encoded(NamedTuple):
    memory: Sequence[Any]  # which stays on the device
    length_logits: np.ndarray  # [clips, max length]
    verb_logits: np.ndarray  # [clips, verbs]. This and the next are [clips, 0] if it has none.
    expected_ciders: np.ndarray  # [clips, 1]


class Clips:
    """A batch, from each stream's [clips, K, width]. It is encoded once, when that is needed."""

    def __init__(
        self, passes: Passes, features: Mapping[str, np.ndarray], raised_verbs: Sequence[int] = ()
    ) -> None:
        self.passes, architecture = passes, passes.architecture
        self.streams = {
            name: features[name].astype(np.float32) for name in architecture.input_widths
        }
        self.layers = architecture.network.layers  # of both networks, which decides the packing
        self._raised = np.isin(np.arange(architecture.verb_count), raised_verbs)

    @cached_property
    def encoded(self) -> Encoded:
        *memory, lengths, verbs, ciders = self.passes.encode(self._raised, *self.streams.values())
        return Encoded(memory, lengths, verbs, ciders)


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


def teacher_log_probs(clips: Clips, tokens: np.ndarray) -> np.ndarray:
    """The teacher's log-probability of each word. A shared beginning is computed once."""
    inside = tokens != PAD
    inputs = np.concatenate([np.full_like(tokens[..., :1], BOS), tokens[..., :-1]], axis=-1)
    inputs[~inside] = PAD
    same_beginning = np.logical_and.accumulate(inputs[:, :, None] == inputs[:, None], axis=-1)
    first_alike = same_beginning.argmax(axis=2)  # [clips, candidates, positions]
    wanted = inside & (first_alike == np.arange(tokens.shape[1])[:, None])
    query_numbers = wanted.cumsum().reshape(wanted.shape) - 1
    queries = np.take_along_axis(query_numbers, first_alike, axis=1)
    (scores,) = clips.passes.rescore(
        queries[inside],
        tokens[inside],
        *clips.streams.values(),
        *pack_arrays(inputs, wanted, clips.layers, causal=True),
    )
    return _spread(scores, inside)


def predict_at(
    clips: Clips,
    tokens: np.ndarray,
    places: np.ndarray,
    ranked: bool = False,
    asked: Sequence[int] = (MASK,),
) -> list[np.ndarray]:
    """The outputs of the pass `predict`, or of `rank`, each in the shape of `places`."""
    predict = clips.passes.rank if ranked else clips.passes.predict
    packed = pack_arrays(tokens, places, clips.layers)
    outputs = predict(np.array(asked, np.int64), *clips.encoded.memory, *packed)
    return [_spread(output, places) for output in outputs]


def _spread(packed: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Put packed values back in their places, with zeros (`<pad>`) elsewhere."""
    spread = np.zeros(places.shape + packed.shape[1:], packed.dtype)
    spread[places] = packed
    return spread

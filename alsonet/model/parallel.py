"""The steps of parallel decoding: a template, filling places, and the teacher's choice of length.

The decoders, `consensus` and the choice of a training's epoch are all made of these.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from alsonet.model.packing import pack, to_device
from alsonet.model.passes import Passes
from alsonet.store.vocabulary import BOS, MASK, PAD, VIS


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


def likeliest_lengths(length_logits: Tensor, count: int, min_length: int) -> np.ndarray:
    """[clips, count] lengths, the likeliest first."""
    allowed = length_logits.cpu().numpy()[:, min_length - 1 :]
    return np.argsort(-allowed, axis=-1, kind="stable")[:, :count] + min_length


def write_template(
    passes: Passes, memory: Sequence[Tensor], lengths: np.ndarray, ranked: bool = False
) -> tuple[Draft, Draft]:
    """All `<vis>` in; visual words and `<mask>` out. Also each place's likeliest real words."""
    inside = np.arange(lengths.max()) < lengths[..., None]
    words, log_probs, masks = predict_at(passes, memory, np.where(inside, VIS, PAD), inside, ranked)
    word, best = (words[..., 0], log_probs[..., 0]) if ranked else (words, log_probs)
    tokens = np.where(masks > best, MASK, word).astype(np.int64)
    return Draft(tokens, np.maximum(best, masks)), Draft(words, log_probs)


def fill(
    passes: Passes, memory: Sequence[Tensor], tokens: np.ndarray, words: Draft, ranked: bool = False
) -> None:
    """One pass predicts the masked places of `tokens`, and writes them into `words`."""
    if (gaps := tokens == MASK).any():
        found, log_probs, _ = predict_at(passes, memory, tokens, gaps, ranked)
        words.tokens[gaps], words.log_probs[gaps] = found[gaps], log_probs[gaps]


def best_candidates(
    passes: Passes, streams: Sequence[Tensor], draft: Draft, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The index of each clip's candidate that the network and its teacher together like best."""
    winners = np.zeros(len(draft.tokens), np.int64)
    if draft.tokens.shape[1] > 1:
        totals = (draft.log_probs + teacher_log_probs(passes, streams, draft.tokens)).sum(-1)
        winners = (totals / draft.lengths**alpha).argmax(-1)
    return np.arange(len(winners)), winners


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

"""Parallel decoding: a template, one refinement loop, and the teacher's choice of length."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from torch import Tensor

from alsonet.decoding.passes import Encode, Passes
from alsonet.decoding.policies import POLICIES, Draft, lowest
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.packing import pack, to_device
from alsonet.store.vocabulary import BOS, MASK, PAD, VIS


def decode_in_parallel(
    passes: Passes,
    streams: Sequence[Tensor],
    decoder: str,
    settings: DecodeSettings,
    min_length: int,
    record: bool = False,
    steering: Steering | None = None,
) -> list[Draft]:
    """Each clip's best candidate: finished, or with `record`, as it stood after each pass."""
    rescored = decoder.endswith("npd")
    encode = Encode(steering.network, steering.raised) if steering else passes.encode
    *memory, length_logits = encode(*streams)
    lengths = likeliest_lengths(length_logits, settings.candidates if rescored else 1, min_length)
    draft = write_template(passes, memory, lengths)
    pinned = steering.pin(memory, draft) if steering else np.False_
    history = []
    for step in POLICIES[decoder.removesuffix("-npd")](draft, settings):
        places = step.places & ~pinned
        if not places.any():
            continue
        if record:
            history.append(deepcopy(draft))
        draft.tokens[places] = MASK
        words, log_probs, _ = predict_at(passes, memory, draft.tokens, places)
        written = places if step.keep is None else lowest(-log_probs, places, step.keep)
        draft.tokens[written], draft.log_probs[written] = words[written], log_probs[written]

    winners = np.zeros(len(lengths), np.int64)
    if lengths.shape[1] > 1:
        totals = (draft.log_probs + teacher_log_probs(passes, streams, draft.tokens)).sum(-1)
        winners = (totals / lengths**settings.alpha).argmax(-1)
    best = np.arange(len(lengths)), winners
    return [Draft(state.tokens[best], state.log_probs[best]) for state in [*history, draft]]


def likeliest_lengths(length_logits: Tensor, count: int, min_length: int) -> np.ndarray:
    """[clips, count] lengths, the likeliest first."""
    allowed = length_logits.cpu().numpy()[:, min_length - 1 :]
    return np.argsort(-allowed, axis=-1, kind="stable")[:, :count] + min_length


def write_template(passes: Passes, memory: Sequence[Tensor], lengths: np.ndarray) -> Draft:
    """All `<vis>` in; visual words and `<mask>` out."""
    inside = np.arange(lengths.max()) < lengths[..., None]
    inputs = np.where(inside, VIS, PAD)
    words, log_probs, mask_log_probs = predict_at(passes, memory, inputs, inside)
    tokens = np.where(mask_log_probs > log_probs, MASK, words).astype(np.int64)
    return Draft(tokens, np.maximum(log_probs, mask_log_probs))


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

"""Parallel decoding: a template, one refinement loop, and the teacher's choice of length."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from torch import Tensor

from alsonet.decoding.policies import POLICIES, lowest
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.parallel import (
    Draft,
    best_candidates,
    likeliest_lengths,
    predict_at,
    write_template,
)
from alsonet.model.passes import Encode, Passes
from alsonet.store.vocabulary import MASK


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
    draft, _ = write_template(passes, memory, lengths)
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

    best = best_candidates(passes, streams, draft, settings.alpha)
    return [Draft(state.tokens[best], state.log_probs[best]) for state in [*history, draft]]

"""Table 6's ways to finish a template. A policy yields the places to predict, pass by pass."""

from collections.abc import Callable, Iterator

import numpy as np

from alsonet.decoding.npd import Step, fill_once, lowest
from alsonet.decoding.passes import Draft
from alsonet.decoding.settings import DecodeSettings
from alsonet.store.corpus import MASK, PAD

Policy = Callable[[Draft, DecodeSettings], Iterator[Step]]


def mask_predict(draft: Draft, settings: DecodeSettings) -> Iterator[Step]:
    yield Step(draft.masked)
    for share in range(settings.iterations - 1, 0, -1):
        count = np.maximum(1, draft.lengths * share // (settings.iterations + 1))
        yield Step(lowest(draft.log_probs, draft.tokens != PAD, count[..., None]))


def easy_first(draft: Draft, settings: DecodeSettings) -> Iterator[Step]:
    template_words = draft.tokens > MASK
    while draft.masked.any():
        yield Step(draft.masked, keep=settings.words_per_pass)
    yield Step(template_words)


def left_to_right(draft: Draft, settings: DecodeSettings) -> Iterator[Step]:
    template_words = draft.tokens > MASK
    while draft.masked.any():
        yield Step(draft.masked & (draft.masked.cumsum(-1) <= settings.words_per_pass))
    yield Step(template_words)


POLICIES: dict[str, Policy] = {
    "npd": lambda draft, _: fill_once(draft),
    "mp": mask_predict,
    "ef": easy_first,
    "l2r": left_to_right,
}

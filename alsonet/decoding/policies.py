"""Table 6's ways to finish a template. A policy yields the places to predict, pass by pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from alsonet.decoding.settings import DecodeSettings
from alsonet.model.parallel import Draft
from alsonet.store.vocabulary import MASK, PAD


@dataclass(frozen=True)
class Step:
    places: np.ndarray  # mask these and predict them
    keep: int | None = None  # write only this many in a caption, the most confident first


Policy = Callable[[Draft, DecodeSettings], Iterator[Step]]


def fill_once(draft: Draft, settings: DecodeSettings) -> Iterator[Step]:
    yield Step(draft.masked)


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


def lowest(values: np.ndarray, among: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Mark the `count` lowest values of each caption, of the places marked in `among`."""
    ranks = np.where(among, values, np.inf).argsort(-1, kind="stable").argsort(-1)
    return np.asarray(among & (ranks < count))


POLICIES: dict[str, Policy] = {
    "npd": fill_once,
    "mp": mask_predict,
    "ef": easy_first,
    "l2r": left_to_right,
}

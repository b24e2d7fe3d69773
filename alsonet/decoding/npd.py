"""`npd`, the paper's decoder: write a template, fill its gaps at once, and let the teacher choose.

It also chooses a training's epoch, so a change here trains the pipeline's models again.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from alsonet.decoding.passes import Clips, Draft, predict_at, teacher_log_probs
from alsonet.decoding.verbs import ChosenVerb, pin_verbs
from alsonet.store.corpus import MASK, PAD, VIS


@dataclass(frozen=True)
class Step:
    places: np.ndarray  # mask these and predict them
    keep: int | None = None  # write only this many in a caption, the most confident first


def fill_once(draft: Draft) -> Iterator[Step]:
    yield Step(draft.masked)


def npd(
    clips: Clips,
    candidates: int,
    alpha: float,
    policy: Callable[[Draft], Iterator[Step]] = fill_once,
    verbs: Sequence[ChosenVerb] = (),
    record: bool = False,
) -> list[Draft]:
    """Each clip's best candidate: finished, or with `record`, as it stood after each pass.

    Another `policy` finishes the template in several passes, as the other rows of Table 6 do.
    """
    draft, _ = write_template(clips, likeliest_lengths(clips, candidates, len(verbs)))
    pinned = pin_verbs(clips, draft, verbs)
    history = []
    for step in policy(draft):
        places = step.places & ~pinned
        if not places.any():
            continue
        if record:
            history.append(deepcopy(draft))
        draft.tokens[places] = MASK
        words, log_probs, _ = predict_at(clips, draft.tokens, places)
        written = places if step.keep is None else lowest(-log_probs, places, step.keep)
        draft.tokens[written], draft.log_probs[written] = words[written], log_probs[written]
    best = best_candidates(clips, draft, alpha)
    return [Draft(state.tokens[best], state.log_probs[best]) for state in [*history, draft]]


def likeliest_lengths(clips: Clips, candidates: int, verb_count: int) -> np.ndarray:
    """[clips, candidates], the likeliest first. Each has room for the chosen verbs."""
    least = max(clips.passes.architecture.min_length, verb_count)
    allowed = clips.encoded.length_logits[:, least - 1 :]
    return np.argsort(-allowed, axis=-1, kind="stable")[:, :candidates] + least


def write_template(clips: Clips, lengths: np.ndarray, ranked: bool = False) -> tuple[Draft, Draft]:
    """All `<vis>` in; visual words and `<mask>` out. Also each place's likeliest real words."""
    inside = np.arange(lengths.max()) < lengths[..., None]
    words, log_probs, asked = predict_at(clips, np.where(inside, VIS, PAD), inside, ranked)
    masks = asked[..., 0]
    word, best = (words[..., 0], log_probs[..., 0]) if ranked else (words, log_probs)
    tokens = np.where(masks > best, MASK, word).astype(np.int64)
    return Draft(tokens, np.maximum(best, masks)), Draft(words, log_probs)


def best_candidates(clips: Clips, draft: Draft, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """The index of each clip's candidate that the network and its teacher together like best."""
    winners = np.zeros(len(draft.tokens), np.int64)
    if draft.tokens.shape[1] > 1:
        totals = (draft.log_probs + teacher_log_probs(clips, draft.tokens)).sum(-1)
        winners = (totals / draft.lengths**alpha).argmax(-1)
    return np.arange(len(winners)), winners


def lowest(values: np.ndarray, among: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Mark the `count` lowest values of each caption, of the places marked in `among`."""
    ranks = np.where(among, values, np.inf).argsort(-1, kind="stable").argsort(-1)
    return np.asarray(among & (ranks < count))

"""`consensus` without a phrasebook: `npd`'s passes, and a choice of candidate by agreement."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from alsonet.consensus.neighbours import Neighbours
from alsonet.decoding.settings import DecodeSettings
from alsonet.decoding.steering import Steering
from alsonet.model.parallel import (
    Draft,
    fill,
    likeliest_lengths,
    teacher_log_probs,
    write_template,
)
from alsonet.model.passes import Encode, Passes
from alsonet.store.vocabulary import EOS, PAD


def decode_by_consensus(
    passes: Passes,
    neighbours: Neighbours,
    streams: Sequence[Tensor],
    pictures: int,
    settings: DecodeSettings,
    min_length: int,
    steering: Steering | None = None,
) -> list[Draft]:
    """Each clip's template, and its caption. The first `pictures` streams describe the video."""
    encode = Encode(steering.network, steering.raised) if steering else passes.encode
    *memory, length_logits = encode(*streams)
    lengths = likeliest_lengths(length_logits, settings.candidates, min_length)
    template, ranked = write_ranked(passes, memory, lengths, steering)

    shortlists, sources, scores = [], [], []
    for clip, clip_weights in enumerate(neighbours.clip_weights(streams[:pictures])):
        own = Draft(*(part[clip, ..., : settings.alternatives] for part in vars(ranked).values()))
        variants, source = one_word_swaps(own)
        score = settings.fluency * variants.log_probs.sum(-1) / variants.lengths
        variants = without_repeats(variants)
        score = score + neighbours.table.agreement(variants.tokens, clip_weights)
        best = best_distinct(variants.tokens, score, settings.candidates)
        shortlists.append((variants.tokens[best], variants.log_probs[best]))
        sources.append(source[best])
        scores.append(score[best])

    shortlist = Draft(*map(np.stack, zip(*shortlists, strict=True)))
    fluency = _teacher_fluency(passes, streams, shortlist)
    winners = np.arange(len(lengths)), (scores + settings.fluency * fluency).argmax(-1)
    origins = winners[0], np.stack(sources)[winners]
    return [
        Draft(template.tokens[origins], template.log_probs[origins]),
        Draft(shortlist.tokens[winners], shortlist.log_probs[winners]),
    ]


def one_word_swaps(ranked: Draft) -> tuple[Draft, np.ndarray]:
    """Each candidate, then each with one word swapped for a runner-up; and which each came from.

    `ranked` is [candidates, positions, ranks], with `<pad>` where there is no such word.
    """
    source, position, rank = np.nonzero(ranked.tokens[..., 1:] != PAD)
    sources = np.concatenate([np.arange(len(ranked.tokens)), source])
    swapped = len(ranked.tokens) + np.arange(len(source)), position
    variants = Draft(ranked.tokens[sources, :, 0], ranked.log_probs[sources, :, 0])
    variants.tokens[swapped] = ranked.tokens[source, position, rank + 1]
    variants.log_probs[swapped] = ranked.log_probs[source, position, rank + 1]
    return variants, sources


def without_repeats(draft: Draft) -> Draft:
    """Drop each word that repeats the one before it. [captions, positions]."""
    kept = draft.tokens != PAD
    kept[:, 1:] &= draft.tokens[:, 1:] != draft.tokens[:, :-1]
    front = np.arange(kept.shape[1]) < kept.sum(-1, keepdims=True)
    shorter = Draft(np.zeros_like(draft.tokens), np.zeros_like(draft.log_probs))
    shorter.tokens[front], shorter.log_probs[front] = draft.tokens[kept], draft.log_probs[kept]
    return shorter


def write_ranked(
    passes: Passes, memory: Sequence[Tensor], lengths: np.ndarray, steering: Steering | None
) -> tuple[Draft, Draft]:
    """`npd`'s template; and each place's likeliest words, in the pass that fills it."""
    template, words = write_template(passes, memory, lengths, ranked=True)
    if steering:
        pinned = steering.pin(memory, template)
        words.tokens[pinned] = PAD
        words.tokens[pinned, 0] = template.tokens[pinned]
        words.log_probs[pinned, 0] = template.log_probs[pinned]
    fill(passes, memory, template.tokens, words, ranked=True)
    return template, words


def best_distinct(tokens: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The rows of the `count` best captions. If fewer than that differ, they are repeated."""
    rows: dict[bytes, int] = {}
    for row in np.argsort(-scores, kind="stable"):
        rows.setdefault(tokens[row].tobytes(), row)
        if len(rows) == count:
            break
    return np.resize(list(rows.values()), count)


def _teacher_fluency(passes: Passes, streams: Sequence[Tensor], draft: Draft) -> np.ndarray:
    """The teacher's mean log-probability, the caption's end included."""
    ended = np.concatenate([draft.tokens, np.full_like(draft.tokens[..., :1], PAD)], axis=-1)
    np.put_along_axis(ended, draft.lengths[..., None], EOS, axis=-1)
    return np.asarray(teacher_log_probs(passes, streams, ended).sum(-1) / (draft.lengths + 1))

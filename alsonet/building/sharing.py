"""Decide how much the borrowed sentences count beside a dataset's own."""

from dataclasses import replace

import numpy as np
import torch

from alsonet.common.progress import Progress
from alsonet.common.thinning import evenly_spaced
from alsonet.consensus.ngrams import length_factors
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.evaluation.cider import cider_by_clip
from alsonet.store.features import Features
from alsonet.store.texts import Texts

# A clip's lone caption agrees fully with itself, so a little weight goes a long way.
SHARES = (0.95, 0.9, 0.8, 0.6, 0.2)
CLIPS, FEWEST_CLIPS = 120, 5  # that decide


def with_best_share(book: Phrasebook, texts: Texts, features: Features, frames: int) -> Phrasebook:
    """By the CIDEr of training clips, each of which is captioned as if it were unknown.

    The validation clips decide nothing, since they give the score. Nor do drafts, which would
    choose their own style.
    """
    known = [n for n, clip in enumerate(texts.clips) if clip.has_input and not clip.is_drafted]
    if len(hidden := evenly_spaced(known, CLIPS)) < FEWEST_CLIPS:
        return _with_share(book, texts, max(SHARES))
    batch = features.take([texts.clips[number].name for number in hidden], frames)
    streams = [torch.from_numpy(batch[stream]).float() for stream in sorted(features.widths)]

    def cider(tried: Phrasebook) -> float:
        captions = []
        for agreement, among in tried.judges(streams, torch.tensor(hidden)):
            (best,) = tried.recall(agreement, 1, among)
            captions.append(" ".join(tried.vocabulary.decode(best.tolist())))
        return float(cider_by_clip(captions, [texts.clips[n].captions for n in hidden]).mean())

    shares = Progress(SHARES, "weighing the borrowed sentences", unit="try")
    return max((_with_share(book, texts, share) for share in shares), key=cider)


def _with_share(book: Phrasebook, texts: Texts, share: float) -> Phrasebook:
    """The length that a caption should have follows the share."""
    assert book.borrowed is not None
    table = book.neighbours.table
    own, lent = (
        length_factors(
            np.array([len(c.split()) for clip in clips for c in clip.captions]),
            len(table.length_factors) - 1,
        )
        for clips in (texts.clips[: texts.own_clips], texts.clips[texts.own_clips :])
    )
    table = replace(table, length_factors=(1 - share) * own + share * lent)
    borrowed = replace(book.borrowed, share=torch.tensor(share))
    return replace(book, neighbours=replace(book.neighbours, table=table), borrowed=borrowed)

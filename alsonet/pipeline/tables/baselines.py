"""Whole training captions, chosen with no network: the baselines that a captioner has to beat."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from alsonet.plus.neighbours import Neighbours
from alsonet.plus.ngrams import NGrams, RepeatedAgreement, padded, sparse_product
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import Texts
from alsonet.store.corpus import PAD, UNK, Corpus
from alsonet.store.features import Features

CLIPS_AT_ONCE = 32

Tokens = tuple[int, ...]


def commonest(corpus: Corpus, features: Features, clips: Sequence[str]) -> list[Tokens]:
    """The commonest training caption, for every clip."""
    return [_candidates(corpus).most_common(1)[0][0]] * len(clips)


def retrieval(corpus: Corpus, features: Features, clips: Sequence[str]) -> list[Tokens]:
    """The training caption that ridge regression from a clip's features expects to score best.

    It maximises `NGramTable.agreement`, here as two sparse products for many clips at once.
    """
    frames = max(recipe.rows for recipe in features.recipes.values())
    neighbours, candidates = Neighbours.fit(corpus, features, frames), list(_candidates(corpus))
    table, tokens = neighbours.table, padded(candidates, corpus.max_length)
    ngrams = NGrams.of(tokens)
    columns = np.searchsorted(table.keys, ngrams.keys)
    earned = ngrams.unit_weights(np.log(len(corpus.train) / table.clip_counts[columns]))
    earned *= table.length_factors[(tokens != PAD).sum(-1)][ngrams.captions]
    firsts = np.searchsorted(ngrams.captions, np.arange(len(candidates)))
    starts = table.ends - table.clip_counts

    chosen = []
    for streams in _batches(features, clips, frames):
        weights = neighbours.clip_weights(streams).T.copy()
        expected = sparse_product(starts, table.clips, table.weights, weights)
        chosen += sparse_product(firsts, columns, earned, expected).argmax(0).tolist()
    return [candidates[number] for number in chosen]


def retrieval_by_text(
    texts: Texts, corpus: Corpus, features: Features, clips: Sequence[str]
) -> list[tuple[str, ...]]:
    """The words of the training sentence that a phrasebook recalls first."""
    frames = features.recipes["appearance"].rows
    book = Phrasebook.fit(texts, features, corpus.words, corpus.max_length, frames)
    return [
        book.vocabulary.decode(book.recall(RepeatedAgreement(book.neighbours.table, weights), 1)[0])
        for streams in _batches(features, clips, frames)
        for weights in book.clip_weights(streams)
    ]


def _batches(features: Features, clips: Sequence[str], frames: int) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(clips), CLIPS_AT_ONCE):
        batch = features.take(clips[start : start + CLIPS_AT_ONCE], frames)
        yield [batch[name].astype(np.float32) for name in sorted(features.widths)]


def _candidates(corpus: Corpus) -> Counter[Tokens]:
    """Those with no unknown word, if there are any."""
    captions = [tuple(caption) for clip in corpus.train.values() for caption in clip.captions]
    return Counter([caption for caption in captions if UNK not in caption] or captions)

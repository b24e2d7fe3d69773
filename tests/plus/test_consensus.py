"""`alsonet-plus`: its n-gram table, its regression and its decoder."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from tiny import CPU, SHAPE, as_plus, job_with

from alsonet.captioning.benchmark import lifelike_model
from alsonet.captioning.loaded_model import load_model
from alsonet.common.errors import InputError
from alsonet.data.synthetic import synthetic_dataset
from alsonet.decoding.passes import Draft
from alsonet.decoding.settings import DecodeSettings
from alsonet.evaluation.statistics import originality
from alsonet.plus.consensus import one_word_swaps, without_repeats
from alsonet.plus.neighbours import RIDGE, Neighbours
from alsonet.plus.ngrams import NGramTable
from alsonet.store.corpus import SPECIAL_TOKENS
from alsonet.store.features import Stream
from alsonet.store.model_folder import NEIGHBOURS

CORPUS, FEATURES = synthetic_dataset(SHAPE)
PLAIN = as_plus(lifelike_model(job_with(), CORPUS, FEATURES, CPU))
PLUS = PLAIN.with_neighbours(Neighbours.fit(CORPUS, FEATURES, 3))
BATCH = FEATURES.take(list(CORPUS.test), 3)


def texts(generator, batch=BATCH, **options):
    return [caption.text for caption in generator.generate(batch, **options)]


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 6))
def test_agreement_with_one_clip_is_pycocoevalcaps_cider(seed, reference_length, length):
    rng = np.random.default_rng(seed)
    references = np.zeros((4, 3, 6), np.int64)  # of one length, so that the penalty is exact
    references[..., :reference_length] = rng.integers(6, 12, (4, 3, reference_length))
    caption = np.pad(6 + rng.permutation(8)[:length], (0, 6 - length))
    table = NGramTable.of(references.reshape(12, 6), np.repeat(np.arange(4), 3))

    def text(tokens):
        return " ".join(str(token) for token in tokens if token)

    _, expected = Cider().compute_score(
        {n: list(map(text, own)) for n, own in enumerate(references)},
        {n: [text(caption)] for n in range(4)},
    )
    found = [table.agreement(caption[None], weights)[0] for weights in np.eye(4)]
    assert found == pytest.approx(100 * expected, abs=1e-3)


def test_clip_weights_are_kernel_ridge_regression():
    def directions(batch):
        parts = [rows.mean(1) - train[name].mean((0, 1)) for name, rows in batch.items()]
        return np.hstack([p / np.linalg.norm(p, axis=1, keepdims=True) for p in parts]) / 2**0.5

    train = {n: rows.astype(float) for n, rows in FEATURES.take(list(CORPUS.train), 3).items()}
    known, new = directions(train), directions({n: r.astype(float) for n, r in BATCH.items()})
    expected = new @ known.T @ np.linalg.inv(known @ known.T + RIDGE * np.eye(len(known)))
    expected += (1 - expected.sum(1, keepdims=True)) / len(known)
    found = PLUS.neighbours.clip_weights([rows.astype(np.float32) for rows in BATCH.values()])
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_nothing_is_fitted_on_held_out_clips():
    streams = {}
    for name, stream in FEATURES.streams.items():
        streams[name] = Stream(stream.vectors.copy(), stream.offsets)
        streams[name].vectors[stream.offsets[len(CORPUS.train)] :] = np.nan
    blind = CORPUS.model_copy(update={"val": {}, "test": {}})
    fitted = Neighbours.fit(blind, replace(FEATURES, streams=streams), 3)
    assert texts(PLAIN.with_neighbours(fitted).generator()) == texts(PLUS.generator())


def test_swaps_change_one_word_and_repeats_are_dropped():
    tokens = np.array([[[6, 7], [7, 0], [8, 9], [0, 0]]])
    variants, sources = one_word_swaps(Draft(tokens, -tokens.astype(float)))
    assert variants.tokens.tolist() == [[6, 7, 8, 0], [7, 7, 8, 0], [6, 7, 9, 0]]
    assert sources.tolist() == [0, 0, 0]
    shorter = without_repeats(variants)
    assert shorter.tokens.tolist() == [[6, 7, 8, 0], [7, 8, 0, 0], [6, 7, 9, 0]]
    assert (shorter.log_probs == -shorter.tokens).all()


def test_it_takes_three_passes_and_writes_clean_captions_whatever_the_batch():
    calls, generator = [], PLUS.generator()

    def counted(name, function):
        return lambda *inputs: calls.append(name) or function(*inputs)

    passes = {n: counted(n, f) for n, f in vars(generator.passes).items() if callable(f)}
    generator.passes = replace(generator.passes, **passes)
    together = texts(generator)
    assert calls == ["encode", "rank", "rank", "rescore"]
    assert together == [texts(generator, FEATURES.take([clip], 3))[0] for clip in CORPUS.test]
    for words in map(str.split, together):
        assert words
        assert not set(words) & set(SPECIAL_TOKENS)
        assert all(a != b for a, b in pairwise(words))


def test_swaps_raise_agreement():
    streams = [rows.astype(np.float32) for rows in BATCH.values()]

    def agreements(alternatives):
        generator = PLUS.generator(DecodeSettings(alternatives=alternatives, fluency=0))
        tokens = [CORPUS.vocabulary.encode(text.split()) for text in texts(generator)]
        pairs = zip(tokens, PLUS.neighbours.clip_weights(streams), strict=True)
        return np.array([PLUS.neighbours.table.agreement(np.array([t]), w)[0] for t, w in pairs])

    gains = agreements(5) - agreements(1)
    assert gains.min() > -1e-6
    assert gains.mean() > 1


def test_the_papers_decoders_ignore_the_neighbours_and_consensus_needs_them():
    assert texts(PLUS.generator(), decoder="npd") == texts(PLAIN.generator())
    assert texts(PLUS.generator()) != texts(PLAIN.generator())
    with pytest.raises(InputError, match="needs the model alsonet-plus"):
        texts(PLAIN.generator(), decoder="consensus")


def test_the_neighbours_are_stored_with_the_model_and_checked(tmp_path):
    PLUS.save(tmp_path / "plus")
    assert texts(load_model(tmp_path / "plus").generator()) == texts(PLUS.generator())
    file = tmp_path / "plus" / NEIGHBOURS
    replace(PLUS.neighbours, centre=np.zeros(3)).save(file)
    with pytest.raises(InputError, match=f"{NEIGHBOURS}: does not fit"):
        load_model(tmp_path / "plus")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{NEIGHBOURS}: damaged or cut short"):
        load_model(tmp_path / "plus")


def test_originality_counts_new_and_stuttering_captions():
    captions = [("a", "a", "man"), ("a", "man"), ("a", "man", "a"), ("a", "man")]
    assert originality(captions, {("a", "man")}) == {"novel": 50, "repeats": 25}

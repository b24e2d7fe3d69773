"""`alsonet-plus` with a phrasebook: recalling, splicing, grammar, and the choice among them."""

import csv
import io
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import write_video
from tiny import CPU, SHAPE, as_plus, job_with
from toy import CAPTIONS, scene

from alsonet import Captioner
from alsonet.captioning.benchmark import lifelike_model
from alsonet.captioning.loaded_model import load_model
from alsonet.captioning.results import CLIP_WRITERS
from alsonet.common.errors import InputError
from alsonet.data.synthetic import synthetic_dataset
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.statistics import rank_correlation
from alsonet.pipeline.tables.baselines import retrieval_by_text
from alsonet.plus import clip_weights, ngrams
from alsonet.plus.consensus import spliced
from alsonet.plus.fitting import calibrated, make_plus
from alsonet.plus.grammar import DETERMINER, VERB, Grammar
from alsonet.plus.neighbours import Neighbours
from alsonet.plus.ngrams import RepeatedAgreement, padded
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.corpus import Vocabulary
from alsonet.store.features import Stream
from alsonet.store.model_folder import PHRASEBOOK

CORPUS, FEATURES = synthetic_dataset(SHAPE)
PLAIN = as_plus(lifelike_model(job_with(), CORPUS, FEATURES, CPU))
TEST_CLIPS = list(CORPUS.test)
BATCH = FEATURES.take(TEST_CLIPS, 3)
UNSEEN = "rhinoceros grazes calmly"


def clip_text(name, captions, has_input=True):
    classes = [" ".join(["NN"] * len(caption.split())) for caption in captions]
    return ClipText(name=name, has_input=has_input, captions=captions, classes=classes)


def make_texts():
    """A clip's text vector is its own picture. One with no input describes the first test clip."""
    clips = [
        clip_text(name, [" ".join(CORPUS.vocabulary.decode(each)) for each in clip.captions])
        for name, clip in CORPUS.train.items()
    ]
    vectors = FEATURES.take([*CORPUS.train, TEST_CLIPS[0]], 3)["appearance"].mean(1)
    return Texts([*clips, clip_text("extra", [UNSEEN] * 4, False)], vectors)


TEXTS = make_texts()
PLUS = make_plus(PLAIN, TEXTS, CORPUS, FEATURES)


def texts(model, batch=BATCH, **options):
    return [caption.text for caption in model.generator().generate(batch, **options)]


def test_text_with_no_video_lets_it_name_what_the_networks_have_never_seen():
    assert texts(PLUS)[0] == UNSEEN
    assert " ".join(retrieval_by_text(TEXTS, CORPUS, FEATURES, TEST_CLIPS)[0]) == UNSEEN
    for without in "extra_text", "text_tower", "phrasebook":
        assert "rhinoceros" not in str(texts(make_plus(PLUS, TEXTS, CORPUS, FEATURES, without)))


def test_without_its_phrasebook_it_is_the_first_releases_model():
    released = PLAIN.with_neighbours(Neighbours.fit(CORPUS, FEATURES, 3))
    assert texts(make_plus(PLUS, TEXTS, CORPUS, FEATURES, "phrasebook")) == texts(released)
    assert texts(PLUS, decoder="npd") == texts(PLAIN)


def test_nothing_is_fitted_on_held_out_clips():
    streams = {n: Stream(s.vectors.copy(), s.offsets) for n, s in FEATURES.streams.items()}
    for stream in streams.values():
        stream.vectors[stream.offsets[len(CORPUS.train)] :] = np.nan
    blind = CORPUS.model_copy(update={"val": {}, "test": {}})
    assert texts(make_plus(PLAIN, TEXTS, blind, replace(FEATURES, streams=streams))) == texts(PLUS)


def test_the_match_is_a_softmax_plus_kernel_ridge_regression():
    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    vectors = TEXTS.vectors.astype(float)
    known = unit(vectors - vectors.mean(0))
    frames = BATCH["appearance"].astype(float) - vectors[:-1].mean(0)
    powers = np.exp(clip_weights.SHARPNESS * unit(frames) @ known.T)
    kernel = known @ known.T + clip_weights.RIDGE * np.eye(len(known))
    expected = (powers / powers.sum(-1, keepdims=True)).mean(1)
    expected += clip_weights.RIDGE_WEIGHT * unit(frames.mean(1)) @ known.T @ np.linalg.inv(kernel)
    found = PLUS.phrasebook.match.clip_weights(BATCH["appearance"].astype(np.float32))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_without_video_the_match_is_sharper_and_alone_and_stays_so_when_stored(tmp_path):
    recipe = FEATURES.recipes["appearance"].model_copy(update={"from_text": True})
    stand_ins = replace(FEATURES, recipes=FEATURES.recipes | {"appearance": recipe})
    made = make_plus(PLAIN, TEXTS, CORPUS, stand_ins).phrasebook
    made.save(tmp_path / PHRASEBOOK)
    book = made.load(tmp_path / PHRASEBOOK, made.vocabulary, made.neighbours)
    streams = [BATCH[name].astype(np.float32) for name in sorted(FEATURES.widths)]
    weights = book.clip_weights(streams)
    np.testing.assert_allclose(weights, book.match.clip_weights(streams[0]), atol=1e-6)
    with_video = PLUS.phrasebook.match.clip_weights(streams[0])
    assert weights.max(1).mean() > with_video.max(1).mean()


@given(st.integers(0, 1000))
def test_recall_finds_the_sentence_that_agrees_most(seed):
    book, weights = PLUS.phrasebook, np.random.default_rng(seed).dirichlet([0.3] * len(TEXTS.clips))
    every = [book.vocabulary.encode(c.split()) for clip in TEXTS.clips for c in clip.captions]
    agreement = book.neighbours.table.agreement
    best = agreement(padded(every, CORPUS.max_length), weights).max()
    recalled = book.recall(RepeatedAgreement(book.neighbours.table, weights), 3)
    assert agreement(recalled, weights)[0] == pytest.approx(best)


@given(st.integers(0, 99), st.integers(1, 4))
def test_summing_the_common_ngrams_once_changes_no_agreement(seed, common):
    rng = np.random.default_rng(seed)
    tokens, weights = rng.integers(6, 10, (30, 5)), rng.normal(size=10)
    with mock.patch.object(ngrams, "COMMON", common):
        table = ngrams.NGramTable.of(tokens[:20], np.arange(20) // 2)
        found = RepeatedAgreement(table, weights)(tokens)
    np.testing.assert_allclose(found, table.agreement(tokens, weights), atol=1e-3)


@given(st.lists(st.lists(st.integers(6, 9), min_size=1, max_size=5), min_size=1, max_size=4))
def test_splices_join_two_sentences_at_a_shared_word(sentences):
    article, verb, kinds = 6, 7, np.zeros(10, int)
    kinds[[article, verb]] = DETERMINER, VERB
    expected = {
        (*first[:here], *second[there:])
        for m, first in enumerate(sentences)
        for n, second in enumerate(sentences)
        for here in range(len(first))
        for there in range(len(second))
        if m != n and first[here] == second[there] != article and here + len(second) - there <= 5
        if (verb in first[:here]) == (verb in second[:there])
    }
    assert {tuple(row[row > 0]) for row in spliced(padded(sentences, 5), kinds)} == expected


@pytest.mark.parametrize(
    ("text", "is_whole"),
    [
        ("a man is riding a horse", True),
        ("a girl is riding a horse", True),
        ("a girl is riding a", False),
        ("a girl is riding", False),
        ("a girl is a horse", False),
        ("girl is riding a horse", False),
        ("a horse is riding a horse", False),
    ],
)
def test_grammar_passes_new_sentences_that_are_built_like_known_ones(text, is_whole):
    known = ["a man is riding a horse", "a girl is riding a bike", "a horse is riding a bike"]
    vocabulary = Vocabulary(sorted(set(" ".join(known).split())))

    def tokens(sentences, width):
        return padded([vocabulary.encode(each.split()) for each in sentences], width)

    grammar = Grammar.of(tokens(known, 6), ["DT", "NN", "VBZ", "VBG", "DT", "NN"] * 3, 20)
    assert (grammar.faults(tokens([text], 9))[0] == 0) == is_whole


def test_it_takes_three_passes_whatever_the_batch():
    calls, generator = [], PLUS.generator()

    def counted(name, function):
        return lambda *inputs: calls.append(name) or function(*inputs)

    passes = {n: counted(n, f) for n, f in vars(generator.passes).items() if callable(f)}
    generator.passes = replace(generator.passes, **passes)
    together = [caption.text for caption in generator.generate(BATCH)]
    assert calls == ["encode", "rank", "rank", "rescore"]
    assert together == [texts(PLUS, FEATURES.take([clip], 3))[0] for clip in TEST_CLIPS]


def test_calibration_matches_the_validation_clips_mean_cider():
    captions = list(
        calibrated(PLUS, CORPUS, FEATURES)[0]
        .generator()
        .generate_stored(FEATURES, list(CORPUS.val))
    )
    ciders = cider_by_clip([c.text for c in captions], [c.references for c in CORPUS.val.values()])
    assert sum(c.expected_cider for c in captions) == pytest.approx(ciders.sum(), rel=0.01)


def test_spearman_gives_ties_their_mean_rank():
    found = rank_correlation([1, 2, 2, 9], np.array([10, 30, 20, 40]))
    assert found == {"expected_cider_spearman": pytest.approx(0.9**0.5)}
    assert rank_correlation([], np.arange(3)) == rank_correlation([1, 2], np.zeros(2)) == {}


def test_the_phrasebook_is_stored_with_the_model_and_checked(tmp_path):
    model, _ = calibrated(PLUS, CORPUS, FEATURES)
    model.save(tmp_path / "plus")
    assert load_model(tmp_path / "plus").generator().generate(BATCH) == model.generator().generate(
        BATCH
    )
    file = tmp_path / "plus" / PHRASEBOOK
    make_plus(PLAIN, TEXTS, CORPUS, FEATURES, "extra_text").phrasebook.save(file)
    with pytest.raises(InputError, match=f"{PHRASEBOOK}: does not fit"):
        load_model(tmp_path / "plus")
    file.unlink()
    with pytest.raises(InputError, match=f"{PHRASEBOOK}: no such file"):
        load_model(tmp_path / "plus")


def test_a_trained_model_captions_videos_and_says_what_it_expects(toy, tmp_path):
    captioner = Captioner(toy.plus)
    results = captioner.caption(toy.videos.values())
    assert [result.caption for result in results] == list(CAPTIONS.values())
    assert all(r.expected_cider > 100 and len(r.probabilities) == len(r.words) for r in results)
    CLIP_WRITERS["csv"](zip("abc", results, strict=True), sheet := io.StringIO(), "model")
    rows = list(csv.DictReader(sheet.getvalue().splitlines()))
    assert [float(row["expected_cider"]) for row in rows] == [
        round(result.expected_cider, 1) for result in results
    ]
    assert captioner.caption(toy.videos["red"], decoder="npd").expected_cider is None
    (cue,) = captioner.describe(write_video(tmp_path / "long.mp4", scene("red", 40)), max_span=2)
    assert (cue.caption, cue.expected_cider > 100) == (CAPTIONS["red"], True)


def test_chosen_verbs_are_all_used_and_can_be_explained(toy, tmp_path):
    captioner = Captioner(toy.plus)
    assert captioner.caption(toy.videos["red"], verbs="swim").caption.endswith(" is swimming")
    both = captioner.explain(toy.videos["red"], tmp_path / "why.png", verbs=["swim", "sing"])
    assert {"swimming", "singing"} <= set(both.words)
    assert (tmp_path / "why.png").stat().st_size > 10_000

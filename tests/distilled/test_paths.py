"""The best path through a pass's words, against trying every path."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsonet.distilled.paths import (
    UNKNOWN_CLASSES,
    UNKNOWN_WORDS,
    WORD_BONUS,
    Ranking,
    WordOrder,
    best_path,
    likeliest_words,
    triples_of,
)
from alsonet.store.corpus import BOS, EOS

A, MAN, IS, TALKING, PEOPLE, ARE = WORDS = range(6, 12)


def test_a_sentences_triples_have_its_start_and_end():
    assert triples_of([A, MAN]) == [(BOS, BOS, A), (BOS, A, MAN), (A, MAN, EOS)]


def test_two_sentences_are_not_mixed():
    words = [[A, PEOPLE], [ARE, MAN], [IS, TALKING], [TALKING, A]]
    ranking = Ranking(words, np.log([[0.6, 0.4]] * 4).tolist(), np.log([1e-3, 1e-3, 0.3, 0.7]))
    known = {*triples_of([A, MAN, IS, TALKING]), *triples_of([PEOPLE, ARE, TALKING])}
    assert likeliest_words(ranking) == (A, ARE, IS, TALKING)
    assert best_path(ranking, WordOrder(known, set(), range(12))) == (A, MAN, IS, TALKING)


def test_a_rare_noun_is_kept_where_its_class_fits_and_no_caption_ends_in_mid_air():
    zebra, noun = 12, 13
    classes = [noun if word in (MAN, zebra) else word for word in range(13)]
    order = WordOrder(set(triples_of([A, MAN])), set(triples_of([A, noun])), classes)
    ranking = Ranking([[A], [zebra, MAN]], [[0], np.log([0.9, 0.1]).tolist()], np.log([0.95, 0.05]))
    assert (likeliest_words(ranking), best_path(ranking, order)) == ((A,), (A, zebra))


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([[], [[IS]], [[IS, ARE], [MAN]]]))
def test_no_path_is_better_and_none_stutters_or_lacks_a_verb(seed, places, verbs):
    rng, forms = np.random.default_rng(seed), [form for verb in verbs for form in verb]
    words = [list({*rng.choice(WORDS, 3, False).tolist(), *forms}) for _ in range(places)]
    log_probs = [np.log(rng.dirichlet(np.ones(len(own)))).tolist() for own in words]
    ends = np.log(rng.dirichlet(np.ones(places))).tolist()
    known, patterns = (
        {t for t in product(range(12), repeat=3) if rng.random() < 0.5} for _ in "ab"
    )
    classes = rng.integers(12, size=12).tolist()

    def score(path):
        total = ends[len(path) - 1] + WORD_BONUS * len(path)
        total += sum(log_probs[place][words[place].index(word)] for place, word in enumerate(path))
        edged = [BOS, BOS, *path, EOS]
        for triple in zip(edged, edged[1:], edged[2:], strict=False):
            if triple not in known:
                is_odd = tuple(classes[word] for word in triple) not in patterns
                total -= UNKNOWN_WORDS + UNKNOWN_CLASSES * is_odd
        return total

    def is_allowed(path):
        rest = iter(path)
        has_verbs = all(any(word in verb for word in rest) for verb in verbs)
        return has_verbs and all(first != second for first, second in pairwise(path))

    paths = [path for length in range(1, places + 1) for path in product(*words[:length])]
    found = best_path(Ranking(words, log_probs, ends), WordOrder(known, patterns, classes), verbs)
    assert is_allowed(found)
    assert score(found) == pytest.approx(max(map(score, filter(is_allowed, paths))))

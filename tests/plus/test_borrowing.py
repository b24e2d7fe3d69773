"""Borrowed sentences beside a dataset's own, where each subject is a direction."""

import numpy as np
import pytest

from alsonet.plus.neighbours import Neighbours
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe

AXES = np.eye(16, dtype=np.float32)
OWN = AXES[8:12] + 0.1 * np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
SAID = ["a man runs", "a woman sings", "a kite flies", "rain falls"]


def features_of(vectors):
    recipes = {"appearance": Recipe(backbone=None, rows=1)}
    names = {str(number): number for number in range(len(vectors))}
    return Features(names, {"appearance": Stream.of(vectors[:, None])}, recipes)


def book(style=0):
    """Two collections say the same four things. One has a style, which is a direction too."""
    own = [(str(number), f"my thing {number}", "") for number in range(4)]
    rows = own + [("", text, source) for source in "ab" for text in SAID]
    clips = [
        ClipText(
            name=n,
            has_input=not s,
            captions=[t],
            classes=["NN " * len(t.split())],
            source=s,
            trusted=[0],
        )
        for n, t, s in rows
    ]
    vectors = np.concatenate([OWN, AXES[:4], AXES[:4] + style * AXES[15]])
    return Phrasebook.fit(Texts(clips, vectors, np.zeros(16)), features_of(OWN), [], 5, 1)


def weigh(fitted, vectors, hidden=None):
    return fitted.weigh([vectors[:, None]], hidden)


def test_a_collections_style_changes_no_weight():
    frames = AXES[:4] + AXES[15]
    np.testing.assert_allclose(weigh(book(5), frames)[0], weigh(book(), frames)[0], atol=1e-3)


def test_nobody_is_named_where_like_clips_name_nobody():
    fitted = book()
    fitted.borrowed.share.fill(0.9)
    assert weigh(fitted, AXES[:4])[1].tolist() == [False, False, True, True]
    assert fitted.without_people.sum() == 6


def test_an_own_clip_outweighs_all_that_is_borrowed_unless_it_is_hidden():
    fitted = book()
    fitted.borrowed.share.fill(0.95)
    assert np.diag(weigh(fitted, OWN)[0]).min() > 0.6
    assert np.diag(weigh(fitted, OWN, np.arange(4))[0]) == pytest.approx(0)


def test_a_hidden_clip_is_weighed_as_by_a_regression_that_never_saw_it():
    vectors = np.random.default_rng(1).normal(size=(9, 16)).astype(np.float32)
    features, numbers = features_of(vectors), np.arange(9)
    fitted = Neighbours.of(list(features.clip_numbers), 9 + numbers[:, None], numbers, features, 1)
    found = fitted.clip_weights([vectors[:1, None]], hidden=np.array([0]))[0]
    unit = (centred := vectors - vectors.mean(0)) / np.linalg.norm(centred, axis=1, keepdims=True)
    expected = np.linalg.solve(unit[1:] @ unit[1:].T + 0.5 * np.eye(8), unit[1:] @ unit[0])
    np.testing.assert_allclose(found, [0, *(expected + (1 - expected.sum()) / 8)], atol=1e-4)


def test_it_is_stored_whole(tmp_path):
    (fitted := book()).save(tmp_path / "book")
    loaded = Phrasebook.load(tmp_path / "book", fitted.vocabulary, fitted.neighbours)
    np.testing.assert_array_equal(
        weigh(loaded, OWN + AXES[:4])[0], weigh(fitted, OWN + AXES[:4])[0]
    )

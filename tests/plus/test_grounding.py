"""Words are checked against the picture. Here a frame shows a thing by lying in its direction."""

from dataclasses import replace

import numpy as np
import pytest

from alsonet.plus.gathering import noun_vectors
from alsonet.plus.grounding import is_doubtful
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe

THINGS = ["guitar", "cake", "horse", "boat", "lamp", "kite"]
AXES = np.eye(16, dtype=np.float32)


@pytest.fixture(scope="module")
def texts():
    """Most clips have a guitar, and their vectors hardly tell the things apart."""
    rng, things = np.random.default_rng(0), THINGS + THINGS[:1] * 6
    clips = [
        ClipText(
            name="x",
            has_input=number == 0,
            captions=[
                f"a man is holding a {thing}",
                f"a man is {'standing' if number % 2 else 'sitting'}",
            ],
            classes=["DT NN VBZ VBG DT NN", "DT NN VBZ VBG"],
            source="some",
        )
        for number, thing in enumerate(things * 3)
    ]
    vectors = np.pad(rng.normal(size=(len(clips), 8)), ((0, 0), (8, 0)))
    return Texts(clips, vectors, np.zeros(16), dict(zip(THINGS, AXES, strict=False)))


def book_of(texts):
    recipes = {"appearance": Recipe(backbone=None, rows=1, from_text=True)}
    features = Features({"x": 0}, {"appearance": Stream.of([AXES[:1]])}, recipes)
    return Phrasebook.fit(texts, features, [], 8, 1)


def caption(book, frame):
    ((agreement, among),) = book.judges([frame[None, None]])
    (best,) = book.recall(agreement, 1, among)
    return " ".join(book.vocabulary.decode(best.tolist())), is_doubtful(agreement.chances, best)


@pytest.mark.parametrize("number", range(1, len(THINGS)))
def test_a_thing_that_is_there_outranks_the_commonest(texts, number):
    assert caption(book_of(texts), AXES[number]) == (f"a man is holding a {THINGS[number]}", False)
    assert THINGS[number] not in caption(book_of(replace(texts, nouns={})), AXES[number])[0]


def test_a_thing_that_is_not_there_is_left_out_and_a_caption_with_it_is_doubted(texts):
    book, frame = book_of(texts), AXES[6] - AXES[0]
    assert "guitar" in caption(replace(book, grounding=None), frame)[0]
    assert "guitar" not in caption(book, frame)[0]
    ((agreement, _),) = book.judges([frame[None, None]])
    assert is_doubtful(agreement.chances, np.array(book.vocabulary.encode(["a", "guitar"])))


def test_coarse_compression_changes_no_caption(texts):
    book = book_of(replace(texts, artefacts=AXES[1] + AXES[9]))
    assert caption(book, AXES[2] + 3 * (AXES[1] + AXES[9])) == caption(book, AXES[2])


def test_the_check_is_stored_whole(texts, tmp_path):
    texts.save(tmp_path / "texts.npz")
    (book := book_of(Texts.load(tmp_path / "texts.npz"))).save(tmp_path / "book")
    stored = Phrasebook.load(tmp_path / "book", book.vocabulary, book.neighbours)
    assert np.array_equal(book.grounding.words, book_of(texts).grounding.words)
    for name, tensor in vars(book.grounding).items():
        assert np.array_equal(getattr(stored.grounding, name), tensor)


def test_only_nouns_that_are_new_and_name_no_person_are_embedded(texts):
    own = ClipText(has_input=True, captions=["a girl eats cake pie"], classes=["DT NN VBZ NN NN"])
    asked = []
    both = replace(texts, clips=[own, *texts.clips], nouns=texts.nouns | {"gone": AXES[0]})
    nouns = noun_vectors(both, lambda prompts: asked.extend(prompts) or AXES[: len(prompts)])
    assert (asked, set(nouns)) == (["a photo of a pie."], {*THINGS, "pie"})

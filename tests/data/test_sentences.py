"""Fragments, whole sentences, and what the tables count of them."""

import pytest

from alsonet.data.tagging import tag
from alsonet.data.tokens import is_fragment, is_sentence
from alsonet.evaluation.statistics import reading_statistics


@pytest.mark.parametrize(
    ("text", "fragment", "sentence"),
    [
        ("a man is playing a guitar", False, True),
        ("a lion is walking around", False, True),
        ("a man in a hat sits in a car", False, True),
        ("a cat playing with a ball", False, False),
        ("two men is dancing", False, False),
        ("a man and a woman is talking", False, False),
        ("a black and white dog is running", False, True),
        ("a two men are playing", False, False),
        ("man is cooking", False, False),
        ("a man is playing a", True, False),
        ("a woman is cooking with", True, False),
        ("a man is singing and", True, False),
        ("a small dog is", True, False),
        ("a red car on a road", True, False),
        ("a car is driving a car", True, False),
        ("a man is is running", True, False),
    ],
)
def test_what_counts_as_a_fragment_and_as_a_sentence(text, fragment, sentence):
    words = tuple(text.split())
    classes = tag([words])[words].classes
    assert (is_fragment(words, classes), is_sentence(words, classes)) == (fragment, sentence)


def test_a_table_counts_fragments_and_nouns_beside_the_references():
    captions = [tuple(c.split()) for c in ("a man is riding a horse", "a man is playing a")]
    references = [["A man rides a horse.", "a horse"], ["A girl is singing", "a girl sings loudly"]]
    assert reading_statistics({"row": captions}, references)["row"] == pytest.approx(
        {"fragments": 50, "reference_fragments": 25, "nouns": 2, "noun_precision": 200 / 3}
    )

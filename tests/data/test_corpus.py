import pytest

from alsonet.data.clips import Clip
from alsonet.data.corpus import build_corpus
from alsonet.data.settings import CorpusSettings
from alsonet.data.tokens import tokenise

TRAIN = [
    Clip("a", "train", ("A man is riding a horse.", "the man's friend rides a zebra in the park")),
    Clip("b", "train", ("a woman is singing", "a woman is riding", "it s singing")),
]
HELD_OUT = [Clip("c", "val", ("a robot is swimming",)), Clip("d", "test", ("A girl sings!",))]


def build(**settings):
    return build_corpus(TRAIN + HELD_OUT, CorpusSettings(**{"min_verb_clips": 1, **settings}))


def visual_words(corpus, name, number):
    clip = corpus.train[name]
    return corpus.vocabulary.decode(clip.captions[number][place] for place in clip.visual[number])


@pytest.fixture(scope="module")
def corpus():
    return build(max_length=7)


def test_tokenise():
    assert tokenise(" The man\u2019s T-shirt, <mask> CAFE\u0301!") == (
        ("the", "man's", "t-shirt", "mask", "café")
    )


def test_nothing_is_learnt_from_held_out_clips(corpus):
    alone = build_corpus(TRAIN, CorpusSettings(min_verb_clips=1, max_length=7))
    assert corpus.model_copy(update={"val": {}, "test": {}}) == alone
    assert corpus.verbs == ["ride", "sing"]
    assert corpus.verb_forms == {"ride": ["rides", "riding"], "sing": ["singing"]}
    assert "park" in corpus.words  # beyond the longest length, but a training word
    assert (corpus.test["d"].references, corpus.test["d"].verbs) == (["A girl sings!"], [1])


def test_visual_words_are_nouns_and_verbs_in_line_with_the_tokens(corpus):
    assert visual_words(corpus, "a", 0) == ("man", "riding", "horse")
    assert visual_words(corpus, "a", 1)[-3:] == ("friend", "rides", "zebra")
    assert visual_words(corpus, "b", 2) == ("singing",)


def test_length_histograms_count_after_truncation(corpus):
    assert corpus.train["a"].length_counts == [0, 0, 0, 0, 0, 1, 1]
    assert corpus.min_length == 3


def test_minimum_counts_drop_words_and_verbs():
    corpus = build(min_word_count=2, min_verb_clips=2)
    assert visual_words(corpus, "a", 0) == ("riding",)
    assert corpus.verbs == ["ride"]


def test_a_users_verb_list_replaces_ours():
    corpus = build(verbs=["Sing", "jump"])
    assert (corpus.verbs, corpus.verb_clip_counts()) == (["sing", "jump"], [1, 0])

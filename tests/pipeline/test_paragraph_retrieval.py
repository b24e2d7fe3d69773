import numpy as np

from alsonet.paragraph.corpus import EventText, ParagraphCorpus, VideoText
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe
from stages.paragraph import retrieve_paragraphs

STEPS = ["chop the red onion", "fry some fresh fish", "boil two brown eggs"]
ORDERS = {"a": [0, 1], "b": [1, 2], "c": [2, 0], "new": [2, 1]}


def retrieved(stream):
    def video(steps):
        events = [
            EventText(number=n, start=n / 2, end=(n + 1) / 2, sentence=text, tokens=[], verbs=[])
            for n, text in enumerate(steps)
        ]
        return VideoText(events=events, references=[])

    train = {name: video([STEPS[step] for step in ORDERS[name]]) for name in "abc"}
    test = {"new": video(["its own sentences", "are never chosen"])}
    corpus = ParagraphCorpus(words=[], word_counts=[], verbs=[], train=train, val={}, test=test)
    vectors = Stream.of([np.eye(3)[np.repeat(order, 2)] for order in ORDERS.values()])
    numbers = {name: number for number, name in enumerate(ORDERS)}
    features = Features(numbers, {stream: vectors}, {stream: Recipe(backbone=None, rows=4)})
    return retrieve_paragraphs(corpus, features, test)


def test_each_event_gets_the_sentence_of_the_training_events_that_look_like_it():
    assert retrieved("appearance") == {"new": [STEPS[2], STEPS[1]]}


def test_it_needs_an_environment():
    assert retrieved("scene_words") is None

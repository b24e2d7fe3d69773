"""Build a paragraph corpus. Words and verbs come from the training split alone."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from alsonet.common.errors import InputError
from alsonet.datasets.clip import SPLITS, Clip, Event
from alsonet.paragraph.data.records import EventText, ParagraphCorpus, VideoText
from alsonet.paragraph.settings import TextSettings
from alsonet.store.vocabulary import Vocabulary
from alsonet.text.corpus import frequent
from alsonet.text.tagging import tag
from alsonet.text.tokens import tokenise_with_punctuation


def build_paragraph_corpus(clips: Sequence[Clip], settings: TextSettings) -> ParagraphCorpus:
    """The events are the first annotator's; the references are all the annotators'."""
    training = [event for clip in clips if clip.split == "train" for event in clip.paragraphs[0]]
    words = {e.sentence: tokenise_with_punctuation(e.sentence) for e in training}
    tags = tag(words.values())
    lemmas = {sentence: set(tags[tokens].verbs.values()) for sentence, tokens in words.items()}
    counts = Counter(chain.from_iterable(words[event.sentence] for event in training))
    vocabulary = Vocabulary(frequent([counts.elements()], settings.min_word_count))
    if not vocabulary.words:
        raise InputError("params.yaml: no word is frequent enough; lower corpus.min_word_count")
    verbs = frequent((lemmas[event.sentence] for event in training), settings.min_verb_events)
    verb_numbers = {verb: number for number, verb in enumerate(verbs)}

    def event_text(event: Event, clip: Clip) -> EventText:
        duration = clip.duration or max(max(e.start, e.end) for e in clip.paragraphs[0]) or 1
        start, end = (min(1, max(0, time / duration)) for time in sorted([event.start, event.end]))
        seen = lemmas[event.sentence] if clip.split == "train" else set()
        return EventText(
            number=event.number,
            start=start,
            end=end,
            sentence=event.sentence,
            tokens=vocabulary.encode(words[event.sentence]) if clip.split == "train" else [],
            verbs=sorted(verb_numbers[verb] for verb in seen if verb in verb_numbers),
        )

    def video_text(clip: Clip) -> VideoText:
        events = sorted((event_text(e, clip) for e in clip.paragraphs[0]), key=lambda e: e.start)
        most = settings.train_events if clip.split == "train" else settings.test_events
        references = [] if clip.split == "train" else list(clip.references)
        return VideoText(events=events[:most], references=references)

    train, val, test = ({c.name: video_text(c) for c in clips if c.split == s} for s in SPLITS)
    return ParagraphCorpus(
        words=list(vocabulary.words),
        word_counts=[counts[word] for word in vocabulary.words],
        verbs=verbs,
        train=train,
        val=val,
        test=test,
    )

"""The paragraph corpus, whose words and verbs come from the training split alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from statistics import fmean

from alsonet.common.errors import InputError
from alsonet.common.records import Record, StoredRecord
from alsonet.data.clips import SPLITS, Clip, Event
from alsonet.data.tagging import tag
from alsonet.data.tokens import tokenise_with_punctuation
from alsonet.paragraph.settings import TextSettings
from alsonet.store.corpus import Vocabulary

# One vector a snippet. `environment` is imported, and stands in for the other two.
ENVIRONMENT_STREAMS = ("appearance", "motion", "environment")
AGENTS = "agents"  # one vector a person: the snippet's number, then the feature
SCENE_WORDS = "scene_words"  # each snippet's tokens, padded
SENTENCES = "sentences"  # one vector an event of a training video, in the corpus's order


class EventText(Record):
    number: int  # its place in the annotation file, which is not always time order
    start: float  # as shares of the video's duration
    end: float
    sentence: str
    tokens: list[int]
    verbs: list[int]


class VideoText(Record):
    events: list[EventText]  # in time order
    references: list[str]  # whole paragraphs


class ParagraphCorpus(StoredRecord):
    words: list[str]
    word_counts: list[int]
    verbs: list[str]
    train: dict[str, VideoText]
    val: dict[str, VideoText]
    test: dict[str, VideoText]  # may be empty

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    @property
    def reported(self) -> dict[str, VideoText]:
        """YouCookII has no test split, so it selects and reports on one."""
        return self.test or self.val


def as_prediction(sentences: Iterable[str]) -> str:
    return " ".join(" ".join(sentences).lower().split())


def as_reference(paragraph: str) -> str:
    return as_prediction([paragraph.replace(".", " .")])


def repetition(videos: Iterable[Sequence[str]]) -> dict[str, float]:
    """Div@2 and R@4, x100, as means over videos. No n-gram crosses a sentence's end."""
    div2, r4 = [], []
    for sentences in videos:
        words = [s.lower().strip().removesuffix(".").replace(",", " ").split() for s in sentences]
        single, pairs, fours = (_ngrams(words, length) for length in (1, 2, 4))
        div2.append(len(pairs) / max(1, single.total()))
        r4.append((fours.total() - len(fours)) / max(1, fours.total()))
    return {"div2": 100 * fmean(div2), "r4": 100 * fmean(r4)}


def _ngrams(sentences: Iterable[Sequence[str]], length: int) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + length])
        for words in sentences
        for start in range(len(words) - length + 1)
    )


def build_paragraph_corpus(clips: Sequence[Clip], settings: TextSettings) -> ParagraphCorpus:
    """The events are the first annotator's; the references are all the annotators'."""
    from alsonet.data.corpus import frequent  # it imports PyAV, which training does without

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

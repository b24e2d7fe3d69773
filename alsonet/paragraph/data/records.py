"""The paragraph corpus, and the streams of its feature store."""

from alsonet.common.records import Record, StoredRecord
from alsonet.store.vocabulary import Vocabulary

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

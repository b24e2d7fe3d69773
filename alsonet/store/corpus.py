"""The corpus: a dataset's captions as training and scoring need them, and their vocabulary."""

from collections.abc import Iterable, Sequence

from pydantic import Field

from alsonet.common.errors import InputError
from alsonet.common.records import Record, StoredRecord

SPECIAL_TOKENS = ("<pad>", "<bos>", "<eos>", "<unk>", "<mask>", "<vis>")
PAD, BOS, EOS, UNK, MASK, VIS = range(len(SPECIAL_TOKENS))
FIRST_WORD = len(SPECIAL_TOKENS)


class Vocabulary:
    """The special tokens, then `words`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.tokens = (*SPECIAL_TOKENS, *words)
        self._numbers = {word: number for number, word in enumerate(words, FIRST_WORD)}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNK) for word in words]

    def decode(self, numbers: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.tokens[number] for number in numbers if number != PAD)


class TrainingClip(Record):
    captions: list[list[int]]  # token numbers, cut to the corpus's `max_length`
    visual: list[list[int]]  # for each caption, the positions of its visual words
    verbs: list[int]  # places in the verb list
    length_counts: list[int]  # entry j counts the captions of j + 1 words


class HeldOutClip(Record):
    references: list[str]  # as the annotation file has them
    verbs: list[int]


class Corpus(StoredRecord):
    VERSION = 3  # version 1 ends with `test`, and version 2 with `start_digest`

    words: list[str]
    verbs: list[str]
    verb_forms: dict[str, list[str]] = Field(default_factory=dict)  # of every training verb
    min_length: int
    max_length: int
    train: dict[str, TrainingClip]
    val: dict[str, HeldOutClip]
    test: dict[str, HeldOutClip]
    drafters: list[str] = Field(default_factory=list)  # the models that wrote captions
    drafted: dict[str, float] = Field(default_factory=dict)  # their share of each split's captions
    started_from: str = ""  # the model whose words and verbs come first
    start_digest: str = ""  # so that a change to that model changes the corpus
    learned: list[str] = Field(default_factory=list)  # the prints of that model's clips and these
    copies: dict[str, int] = Field(default_factory=dict)  # each split's, left out of its scores

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    @property
    def can_validate(self) -> bool:
        """CIDEr is 0 on one clip."""
        return len(self.val) > 1

    def test_clips(self) -> list[str]:
        """A model trains without any, but a table needs some."""
        if not self.test:
            raise InputError("the dataset has no usable test clip; `make model` needs none")
        return list(self.test)

    def verb_clip_counts(self) -> list[int]:
        """For each verb, the number of training clips that have it."""
        counts = [0] * len(self.verbs)
        for clip in self.train.values():
            for verb in clip.verbs:
                counts[verb] += 1
        return counts

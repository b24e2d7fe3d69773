"""Words and their numbers."""

from collections.abc import Iterable, Sequence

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

"""The whole training captions, and how to find those that suit a clip."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from alsonet.common.errors import InputError
from alsonet.consensus.grammar import Grammar
from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.ngrams import Agreement, padded, sparse_product
from alsonet.consensus.text_match import TextMatch
from alsonet.model.weights import load_tensors, save_tensors
from alsonet.store.features import Features
from alsonet.store.texts import Texts
from alsonet.store.vocabulary import PAD, Vocabulary

LONG_LIST = 256  # sentences that are chosen by their words, and then scored by all n-grams


@dataclass(frozen=True)
class Phrasebook:
    vocabulary: Vocabulary  # the networks' words first
    neighbours: Neighbours
    match: TextMatch | None  # None: the backbone has no text tower
    grammar: Grammar
    tokens: np.ndarray  # the whole sentences, end to end
    sizes: np.ndarray  # [sentences]
    extra_clips: int  # training clips that gave only their captions
    cider_scale: float = 1  # from agreement to the CIDEr that it earns

    @classmethod
    def fit(
        cls, texts: Texts, features: Features, words: Sequence[str], max_length: int, frames: int
    ) -> Self:
        """`words` are those of the networks."""
        captions = [caption.split() for clip in texts.clips for caption in clip.captions]
        further = sorted({word for caption in captions for word in caption} - set(words))
        vocabulary = Vocabulary([*words, *further])
        tokens = padded(list(map(vocabulary.encode, captions)), max_length)
        owners = np.repeat(np.arange(len(texts.clips)), [len(c.captions) for c in texts.clips])
        with_input = [clip.name for clip in texts.clips if clip.has_input]
        neighbours = Neighbours.of(with_input, tokens, owners, features, frames)

        tags = [each for clip in texts.clips for each in clip.classes]
        whole = tokens[[each is not None for each in tags]]
        trusted = tokens[[n in c.trusted for c in texts.clips for n in range(len(c.captions))]]
        grammar = Grammar.of(whole, " ".join(filter(None, tags)).split(), len(vocabulary), trusted)
        whole, match = np.unique(whole, axis=0), None
        if width := texts.vectors.shape[1]:  # of the appearance stream, which comes first
            centre = neighbours.centre[:width].clone()
            has_video = not features.recipes["appearance"].from_text
            match = TextMatch.fit(centre, torch.from_numpy(texts.vectors).float(), has_video)
        sentences = whole[whole != PAD].astype(np.int32), (whole != PAD).sum(-1, dtype=np.int32)
        return cls(vocabulary, neighbours, match, grammar, *sentences, texts.extra_clips)

    def clip_weights(self, streams: Sequence[Tensor]) -> np.ndarray:
        """As `Neighbours.clip_weights`."""
        by_video = self.neighbours.clip_weights(streams)
        if self.match is None:
            return by_video
        by_text = self.match.clip_weights(streams[0].cpu()).numpy()
        weight = float(self.match.video_weight)
        return np.asarray((by_text + weight * by_video) / (1 + weight))

    def recall(
        self, agreement: Agreement, count: int, among: np.ndarray | None = None
    ) -> np.ndarray:
        """The sentences that agree most, the best first, padded."""
        table, worth = self.neighbours.table, np.zeros(len(self.vocabulary))
        words, columns = self._words
        worth[words] = agreement.expected(columns) * self._rarities[words]
        rough = sparse_product(self._starts, self.tokens, None, worth)
        numbers = np.arange(len(self.sizes)) if among is None else np.flatnonzero(among)
        if len(numbers) > LONG_LIST:
            numbers = numbers[
                np.argpartition(-(rough * self._scales)[numbers], LONG_LIST)[:LONG_LIST]
            ]
        places = np.arange(len(table.length_factors) - 1)
        sentences = self.tokens.take(self._starts[numbers, None] + places, mode="clip")
        sentences = (sentences * (places < self.sizes[numbers, None])).astype(np.int64)
        if not len(numbers):
            return np.asarray(sentences)
        best = np.argsort(-agreement(sentences), kind="stable")
        return np.asarray(sentences[best[:count]])

    def containing(self, verbs: Sequence[Collection[int]]) -> np.ndarray:
        """[sentences]: whether each holds a form of every verb."""
        found = [np.logical_or.reduceat(np.isin(self.tokens, list(v)), self._starts) for v in verbs]
        return np.asarray(np.all(found, axis=0))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray]:
        """The sentences' tokens, and their columns in the table."""
        words = np.flatnonzero(np.bincount(self.tokens))
        return words, np.searchsorted(self.neighbours.table.keys, words)

    @cached_property
    def _rarities(self) -> np.ndarray:
        """Each word's inverse document frequency. A word's key in the table is its token."""
        table, clips = self.neighbours.table, len(self.neighbours.loadings)
        columns = np.searchsorted(table.keys, np.arange(len(self.vocabulary)))
        return np.asarray(np.log(clips / table.clip_counts.take(columns, mode="clip")))

    @cached_property
    def _scales(self) -> np.ndarray:
        norms = np.sqrt(np.add.reduceat(self._rarities[self.tokens] ** 2, self._starts))
        return np.asarray(self.neighbours.table.length_factors[self.sizes] / (norms + 1e-9))

    def save(self, path: Path) -> None:
        """All but the vocabulary and the neighbours."""
        arrays = vars(self.grammar) | {"tokens": self.tokens, "sizes": self.sizes}
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items() if array.size}
        tensors["extra_clips"] = torch.tensor(self.extra_clips)
        tensors["cider_scale"] = torch.tensor(self.cider_scale, dtype=torch.float64)
        if self.match:
            tensors |= vars(self.match) | {"text_vectors": self.match.text_vectors.half()}
        save_tensors(tensors, path)

    @classmethod
    def load(cls, path: Path, vocabulary: Vocabulary, neighbours: Neighbours) -> Self:
        stored = {"trusted": torch.zeros(0, dtype=torch.int64)} | load_tensors(path)
        if not _fits(stored, len(vocabulary), neighbours):
            raise InputError(f"{path}: does not fit the model's other files")
        grammar = Grammar(*(stored[field.name].numpy() for field in fields(Grammar)))
        match = None
        if "text_vectors" in stored:
            match = TextMatch(*(stored[field.name].float() for field in fields(TextMatch)))
        sentences = stored["tokens"].numpy(), stored["sizes"].numpy()
        numbers = int(stored["extra_clips"]), float(stored["cider_scale"])
        return cls(vocabulary, neighbours, match, grammar, *sentences, *numbers)


def _fits(stored: Mapping[str, Tensor], vocabulary_size: int, neighbours: Neighbours) -> bool:
    needed = {"tokens", "sizes", "extra_clips", "cider_scale", *(f.name for f in fields(Grammar))}
    if "text_vectors" in stored:
        needed |= {field.name for field in fields(TextMatch)}
    return (
        needed <= stored.keys()
        and len(stored["classes"]) == vocabulary_size
        and 0 < len(stored["tokens"]) == stored["sizes"].sum()
        and int(stored["tokens"].max()) < vocabulary_size
        and int(stored["sizes"].max()) < len(neighbours.table.length_factors)
        and len(stored.get("text_vectors", neighbours.loadings)) == len(neighbours.loadings)
    )

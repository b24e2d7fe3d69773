"""The whole training captions, and how to find those that suit a clip."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from alsonet.common.errors import InputError
from alsonet.data.tokens import PEOPLE
from alsonet.model.config import ModelConfig
from alsonet.plus.clip_weights import (
    BORROWED_PREFIX,
    SHARPNESS,
    SHARPNESS_WITHOUT_VIDEO,
    VIDEO_WEIGHT,
    Borrowed,
    KnownClips,
    TextMatch,
)
from alsonet.plus.grammar import Grammar
from alsonet.plus.grounding import OWN_STAKES, TEXT_STAKES, Grounding
from alsonet.plus.neighbours import MAX_RANK, Neighbours, directions_of, pooled_streams
from alsonet.plus.ngrams import Agreement, RepeatedAgreement, padded, sparse_sums
from alsonet.plus.texts import Texts
from alsonet.store import migrations
from alsonet.store.arrays import load_arrays, save_arrays
from alsonet.store.corpus import PAD, UNK, Vocabulary
from alsonet.store.features import Features
from alsonet.store.model_folder import NEIGHBOURS, PHRASEBOOK

LONG_LIST = 256  # sentences that are chosen by their words, and then scored by all n-grams
WORDS_TO_ALL = 400  # from the agreement of a sentence's words, roughly to that of all its n-grams


class Weighing(NamedTuple):
    weights: np.ndarray  # [clips, training clips]
    is_deserted: np.ndarray  # [clips]: its caption should name nobody
    lengths: np.ndarray  # [clips]: of its own captions, if it is a familiar clip; else 0


@dataclass(frozen=True)
class Phrasebook:
    vocabulary: Vocabulary  # the networks' words first
    neighbours: Neighbours
    match: (
        TextMatch | None
    )  # of the dataset's own clips. None: there is no text tower, or no such clip.
    grammar: Grammar
    tokens: np.ndarray  # the whole sentences, end to end
    sizes: np.ndarray  # [sentences]
    extra_clips: int  # training clips that gave only their captions
    cider_scale: float = 1  # from agreement to the CIDEr that it earns
    borrowed: Borrowed | None = None
    known_clips: KnownClips | None = None
    grounding: Grounding | None = None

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
        rank = 1 if features.is_from_text else MAX_RANK  # without video, it is never used
        neighbours = Neighbours.of(with_input, tokens, owners, features, frames, rank)

        tags = [each for clip in texts.clips for each in clip.classes]
        whole = tokens[[each is not None for each in tags]]
        trusted = tokens[[n in c.trusted for c in texts.clips for n in range(len(c.captions))]]
        grammar = Grammar.of(whole, " ".join(filter(None, tags)).split(), len(vocabulary), trusted)
        whole, match, own = np.unique(whole, axis=0), None, texts.own_clips
        if own and (width := texts.vectors.shape[1]):  # of the appearance stream, which comes first
            centre, vectors = neighbours.centre[:width].copy(), texts.vectors[:own]
            settings = SHARPNESS, VIDEO_WEIGHT
            if features.is_from_text:
                settings = SHARPNESS_WITHOUT_VIDEO, 0.0
            match = TextMatch.fit(centre, vectors.astype(np.float32), *settings)
        borrowed, known_clips = Borrowed.fit(texts) if texts.sources else None, None
        if not features.is_from_text and any(c.trusted for c in texts.clips if c.has_input):
            pooled = pooled_streams(with_input, features, frames)
            known_clips = KnownClips.fit(texts, directions_of(pooled, neighbours.centre))
        sentences = whole[whole != PAD].astype(np.int32), (whole != PAD).sum(-1, dtype=np.int32)
        return cls(
            vocabulary,
            neighbours,
            match,
            grammar,
            *sentences,
            texts.extra_clips,
            1,
            borrowed,
            known_clips,
            Grounding.fit(texts, vocabulary, neighbours.table),
        )

    @property
    def text_vectors(self) -> np.ndarray | None:
        """Of all its clips, centred. None without a text tower."""
        matches = filter(None, [self.match, self.borrowed.match if self.borrowed else None])
        parts = [match.text_vectors for match in matches]
        return np.concatenate(parts) if parts else None

    def clip_weights(self, streams: Sequence[np.ndarray]) -> np.ndarray:
        """As `Neighbours.clip_weights`."""
        return self.weigh(streams).weights

    def weigh(self, streams: Sequence[np.ndarray], hidden: np.ndarray | None = None) -> Weighing:
        """`hidden` says which training clip each is, to be weighed as if it were unknown."""
        frames, lengths = streams[0], np.zeros(len(streams[0]), int)
        has_own, is_deserted = self.match or not self.borrowed, lengths > 0
        if self.grounding:
            frames = self.grounding.cleaned(frames)
        if self.match and not self.match.video_weight:  # its centre is the usual one too
            streams = [frames, *streams[1:]]
        weights = self._own_weights(streams, hidden) if has_own else np.zeros((len(frames), 0))
        if self.borrowed:
            both = self.borrowed.weigh(frames, weights.astype(np.float32), bool(self.grounding))
            weights, is_deserted = both
        if self.known_clips:
            directions = directions_of([s.mean(1) for s in streams], self.neighbours.centre)
            weights, lengths = self.known_clips.add_to(weights, directions, hidden)
        return Weighing(weights, is_deserted & (lengths == 0), lengths)

    def judges(
        self, streams: Sequence[np.ndarray], hidden: np.ndarray | None = None
    ) -> Iterator[tuple[Agreement, np.ndarray | None]]:
        """For each clip, its measure of agreement; and its sentences, if not all will do."""
        table, weighing = self.neighbours.table, self.weigh(streams, hidden)
        if grounding := self.grounding:
            evidence = grounding.evidence(streams[0], weighing.weights, table)
        for clip, (weights, is_deserted, length) in enumerate(zip(*weighing, strict=True)):
            agreement = RepeatedAgreement(table, weights, length)
            if grounding and not length:  # a familiar clip's words are its owner's
                chances, gains = grounding.judge(evidence[clip], len(self.vocabulary))
                agreement = replace(agreement, gains=self._stakes * gains, chances=chances)
            yield agreement, self.without_people if is_deserted else None

    @property
    def _stakes(self) -> float:
        """They are highest where the sentences are borrowed."""
        if self.borrowed:
            return OWN_STAKES + (1 - OWN_STAKES) * float(self.borrowed.share)
        return OWN_STAKES if self.match and self.match.video_weight else TEXT_STAKES

    def _own_weights(self, streams: Sequence[np.ndarray], hidden: np.ndarray | None) -> np.ndarray:
        if self.match is None:
            return self.neighbours.clip_weights(streams)
        count, weight = len(self.match.text_vectors), float(self.match.video_weight)
        is_hidden = np.array([[False]]) if hidden is None else np.arange(count) == hidden[:, None]
        priors = np.where(is_hidden, -np.inf, 0).astype(np.float32)[:, None]
        by_text = self.match.clip_weights(streams[0], priors) * ~is_hidden
        by_video = self.neighbours.clip_weights(streams, count, hidden) if weight else 0
        return np.asarray((by_text + weight * by_video) / (1 + weight))

    @cached_property
    def people(self) -> list[int]:
        """The tokens that name someone."""
        further = ["male", "female"] if self.grounding else []  # the check would else favour them
        return sorted(set(self.vocabulary.encode([*PEOPLE, *further])) - {UNK})

    @cached_property
    def without_people(self) -> np.ndarray | None:
        """[sentences]: whether each names nobody. None if all name someone."""
        found = ~self.containing([self.people])
        return found if found.any() else None

    def recall(
        self, agreement: Agreement, count: int, among: np.ndarray | None = None
    ) -> np.ndarray:
        """The sentences that agree most, the best first, padded."""
        table, worth = self.neighbours.table, np.zeros(len(self.vocabulary))
        words, columns = self._words
        worth[words] = agreement.expected(columns) * self._rarities[words]
        rough = sparse_sums(self._starts, self._indexes, None, worth)
        rough = rough * agreement.length_factors[self.sizes] / self._norms
        if agreement.gains is not None:
            rough += sparse_sums(self._starts, self._indexes, None, agreement.gains) / WORDS_TO_ALL
        numbers = np.arange(len(self.sizes)) if among is None else np.flatnonzero(among)
        if len(numbers) > LONG_LIST:
            numbers = numbers[np.argpartition(-rough[numbers], LONG_LIST)[:LONG_LIST]]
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
    def _indexes(self) -> np.ndarray:
        """The tokens, which each use would else convert."""
        return self.tokens.astype(np.intp)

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
    def _norms(self) -> np.ndarray:
        return np.asarray(
            np.sqrt(np.add.reduceat(self._rarities[self.tokens] ** 2, self._starts)) + 1e-9
        )

    def save(self, path: Path) -> None:
        """All but the vocabulary and the neighbours."""
        arrays = vars(self.grammar) | {"tokens": self.tokens, "sizes": self.sizes}
        arrays = {name: array for name, array in arrays.items() if array.size}
        arrays["extra_clips"] = np.array(self.extra_clips, np.int64)
        arrays["cider_scale"] = np.array(self.cider_scale, np.float64)
        for part in filter(None, [self.match, self.borrowed, self.known_clips, self.grounding]):
            arrays |= part.arrays()
        save_arrays(arrays, path)

    @classmethod
    def load(cls, path: Path, vocabulary: Vocabulary, neighbours: Neighbours) -> Self:
        stored = {"trusted": np.zeros(0, np.int64)} | load_arrays(path)
        if not _fits(stored, len(vocabulary), neighbours):
            raise InputError(f"{path}: does not fit the model's other files")
        grammar = Grammar(*(stored[field.name] for field in fields(Grammar)))
        match, borrowed = TextMatch.of_arrays(stored), Borrowed.of_arrays(stored)
        sentences = stored["tokens"], stored["sizes"]
        numbers = int(stored["extra_clips"]), float(stored["cider_scale"])
        return cls(
            vocabulary,
            neighbours,
            match,
            grammar,
            *sentences,
            *numbers,
            borrowed,
            KnownClips.of_arrays(stored),
            Grounding.of_arrays(stored),
        )


def load_parts(folder: Path, config: ModelConfig) -> tuple[Neighbours, Phrasebook | None]:
    """What a model folder of `alsonet-plus` holds besides its networks."""
    neighbours = Neighbours.load(folder / NEIGHBOURS, config.architecture)
    if config.phrasebook_words is None:
        return neighbours, None
    vocabulary = Vocabulary([*config.words, *config.phrasebook_words])
    book = Phrasebook.load(folder / PHRASEBOOK, vocabulary, neighbours)
    is_from_text = any(recipe.from_text for recipe in config.features.values())
    scale = migrations.cider_scale(book.cider_scale, is_from_text and not book.grounding)
    return neighbours, replace(book, cider_scale=scale)


def _fits(stored: Mapping[str, np.ndarray], vocabulary_size: int, neighbours: Neighbours) -> bool:
    needed = {"tokens", "sizes", "extra_clips", "cider_scale", *(f.name for f in fields(Grammar))}
    matched = [len(stored[name]) for name in stored if name.endswith("text_vectors")]
    if "text_vectors" in stored:
        needed |= {field.name for field in fields(TextMatch)}
    if f"{BORROWED_PREFIX}text_vectors" in stored:
        needed |= {
            BORROWED_PREFIX + field.name for field in (*fields(TextMatch), *fields(Borrowed)[1:])
        }
    return (
        needed <= stored.keys()
        and len(stored["classes"]) == vocabulary_size
        and 0 < len(stored["tokens"]) == stored["sizes"].sum()
        and int(stored["tokens"].max()) < vocabulary_size
        and int(stored["sizes"].max()) < len(neighbours.table.length_factors)
        and sum(matched) in (0, len(neighbours.loadings))
    )

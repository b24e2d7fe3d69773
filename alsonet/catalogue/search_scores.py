"""How a search scores a catalogue's scenes, and which come first.

A scene's score is the cosine of its search vector with the query's, plus a little for the query's
words in its caption; or a lot, if a person wrote them.
"""

import math
from typing import NamedTuple

import numpy as np

from alsonet.catalogue.database import Database
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.data.tokens import UNFINISHED, tokenise

# What a caption that has all of a query's words adds to the picture's cosine with the query.
MODEL_WORDS_WEIGHT, PERSON_WORDS_WEIGHT = 0.01, 0.2
# Below these cosines, with words or with an example, a hit is called weak. They hide nothing,
# since cosines compare the scenes of one search, and hardly one search with another.
WEAK_FIT, WEAK_LIKENESS = 0.06, 0.7
FILLERS = UNFINISHED | {"it", "some", "there", "this", "that", "s"}


class ScoreParts(NamedTuple):
    """Each is [scenes]."""

    cosines: np.ndarray
    words: np.ndarray  # the share of the query's words that the caption has; rare ones count more
    is_corrected: np.ndarray

    def scores(self, models_words: float = MODEL_WORDS_WEIGHT) -> np.ndarray:
        """A person's words count far more, if most of them fit: no picture shows a name."""
        persons = self.is_corrected * PERSON_WORDS_WEIGHT * self.words**2
        return np.asarray(self.cosines + np.maximum(models_words * self.words, persons))

    @property
    def is_weak(self) -> np.ndarray:
        return np.asarray((self.cosines < WEAK_FIT) & (self.words < 0.5))


def score_parts(
    database: Database, vectors: SearchVectors, query: str, unit: np.ndarray | None
) -> ScoreParts:
    """`unit` is the query's direction. With none, its words alone count."""

    def among(ask: str, *values: str) -> np.ndarray:
        (ids,) = database.execute(f"select group_concat(rowid) from {ask}", values).fetchone()
        found = np.zeros(len(vectors.scenes), bool)
        found[np.searchsorted(vectors.scenes, np.fromstring(ids or "", np.int64, sep=","))] = True
        return found

    words, total = np.zeros(len(vectors.scenes), np.float32), 1e-9
    for word in dict.fromkeys(word for word in tokenise(query) if word not in FILLERS):
        has_it = among("words where words match ?", '"{}"'.format(word.removesuffix("'s")))
        rarity = math.log(1 + len(words) / (1 + has_it.sum()))
        words, total = words + rarity * has_it, total + rarity
    words = words / total
    cosines = 2 * WEAK_FIT * words if unit is None else vectors.cosines(unit)
    return ScoreParts(cosines, words, among("scenes where is_corrected"))


def best_first(scores: np.ndarray, is_shown: np.ndarray, limit: int) -> np.ndarray:
    """The places of the highest scores among those that may be shown."""
    places = np.flatnonzero(is_shown)
    if len(places) > limit > 0:
        places = np.sort(places[np.argpartition(-scores[places], limit)[:limit]])
    return places[np.argsort(-scores[places], kind="stable")][: max(0, limit)]

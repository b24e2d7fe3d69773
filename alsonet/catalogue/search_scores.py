"""How a search scores a catalogue's scenes.

A scene's fit is the cosine of its search vector with the query's, less a share of its hubness.
Its score is that, mixed with its neighbours' fit, plus a little for the query's words in a model's
caption; or a lot, if a person wrote them. The weights were chosen on validation clips.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from alsonet.captioning.results import as_utf8
from alsonet.catalogue.database import Database
from alsonet.catalogue.details import Details, spaced
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.data.tokens import UNFINISHED

# Below these cosines, with words or with an example, a hit is called weak. They hide nothing,
# since cosines compare the scenes of one search, and hardly one search with another.
WEAK_FIT, WEAK_LIKENESS = 0.06, 0.7
LIKENESS_WEIGHT = 0.35  # beside words: cosines with an example spread that much wider
FILLERS = UNFINISHED | {"it", "some", "there", "this", "that", "s"}
BETWEEN_WORDS = re.compile(r"(?:['\u2019]s\b|[\s!-&(-,./:-@[-`{-~\u3001\u3002])+", re.IGNORECASE)

# Gives the query's, which is computed meanwhile; or None without a text tower, when words decide.
Direction = Callable[[], np.ndarray | None]


class Weights(NamedTuple):
    hubness: float = 0.75
    context: float = 0.25
    # What a text that has all of a query's words adds.
    models_words: float = 0.01
    owners_words: float = 0.2


class ScoreParts(NamedTuple):
    """Each is [scenes]. Words are the share of the query's that it has; rare ones count more."""

    cosines: np.ndarray
    caption_words: np.ndarray
    owners_words: np.ndarray  # in a corrected caption, or in a name, a description or a keyword
    files_words: np.ndarray  # [files]: how many of them each of `Details` has

    def scores(self, vectors: SearchVectors, weights: Weights = Weights()) -> np.ndarray:  # noqa: B008
        """An owner's words count far more, if most of them fit: no picture shows a name."""
        fit = self.cosines - weights.hubness * vectors.hubness
        fit = (1 - weights.context) * fit + weights.context * vectors.context(fit)
        owners = weights.owners_words * self.owners_words**2
        return np.asarray(fit + np.maximum(weights.models_words * self.caption_words, owners))

    @property
    def is_weak(self) -> np.ndarray:
        words = np.maximum(self.caption_words, self.owners_words)
        return np.asarray((self.cosines < WEAK_FIT) & (words < 0.5))


def score_parts(
    database: Database, vectors: SearchVectors, details: Details, query: str, unit: Direction
) -> ScoreParts:
    words = query_words(query)
    captions, owners = np.zeros((2, len(vectors.scenes)), np.float32)
    files, total = np.zeros(len(details.ids), np.int32), 1e-9
    is_corrected = vectors.among(database, "scenes where is_corrected")
    for word in words:
        in_caption = vectors.among(database, "words where words match ?", f'"{word}"')
        is_owners = in_caption & is_corrected
        # The 2 of "2 dogs" is not that of `IMG (2).jpg`.
        if len(word) > 2 or not word.isascii() or len(words) == 1:
            in_file = details.among(database, "own_words where words match ?", f'"{spaced(word)}"')
            is_owners |= vectors.of_contents(details.contents[in_file])
            files += in_file
        rarity = math.log(1 + len(owners) / (1 + np.count_nonzero(in_caption | is_owners)))
        captions += np.float32(rarity) * in_caption
        owners += np.float32(rarity) * is_owners
        total += rarity
    captions, owners = captions / total, owners / total
    cosines = 2 * WEAK_FIT * captions if (found := unit()) is None else vectors.cosines(found)
    return ScoreParts(cosines, captions, owners, files)


def query_words(query: str) -> list[str]:
    """Split at spaces and marks alone: to Python, a vowel sign of Hindi would end a word."""
    words = (word for word in BETWEEN_WORDS.split(as_utf8(query)) if re.search(r"\w", word))
    return [word for word in dict.fromkeys(map(_lower, words)) if word not in FILLERS]


def _lower(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower().replace('"', "").replace("\0", "")

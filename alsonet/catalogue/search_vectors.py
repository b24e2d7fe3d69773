"""The one short vector of each scene that a search reads: its frames' mean direction, in bytes.

The table that holds them is called `glances`.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from alsonet.catalogue.database import Database, numbers, rowids
from alsonet.common.vectors import unit_vectors

AT_ONCE = 256  # scenes; their floats then stay in the processor's cache
THREADS = 2  # more would wait for the memory
HUBNESS_UNIT = 1e-4
NEIGHBOURS = 3  # on each side of a scene, that are its context


def direction(vectors: np.ndarray) -> np.ndarray:
    """Of [vectors, width], with the length 1."""
    return unit_vectors(unit_vectors(vectors).mean(0))


def packed(vectors: np.ndarray) -> bytes:
    unit = direction(vectors)
    scale = np.abs(unit).max() / 127 + 1e-12
    return bytes(
        np.array(scale, "<f4").tobytes() + (unit / scale).round().astype(np.int8).tobytes()
    )


def unpacked(record: bytes) -> np.ndarray:
    return unit_vectors(np.frombuffer(record, np.int8, offset=4))


@dataclass(frozen=True)
class SearchVectors:
    """Each array is [scenes]."""

    scenes: np.ndarray  # their ids, ascending. Those of one content follow each other.
    records: np.ndarray
    contents: np.ndarray  # numbered from 0
    hubness: np.ndarray  # above the catalogue's mean; 0 where it is not known

    @classmethod
    def load(cls, database: Database) -> Self:
        scenes = np.sort(rowids(database, "scenes"))
        (size,) = database.execute("select length(vector) from glances limit 1").fetchone() or [4]
        layout = np.dtype([("scale", "<f4"), ("bytes", np.int8, (size - 4,))])
        records = np.empty(len(scenes), layout)
        ask = """select cast(group_concat(vector, '') as blob)
        from (select vector from glances where scene >= ? order by scene limit ?)"""
        for start in range(0, len(scenes), AT_ONCE):
            (joined,) = database.execute(ask, [int(scenes[start]), AT_ONCE]).fetchone()
            records[start : start + AT_ONCE] = np.frombuffer(joined, layout)
        (firsts,) = numbers(database, "id", "(select min(id) id from scenes group by content)")
        known, fits = numbers(database, "scene; fit", "hubness")
        hubness = np.zeros(len(scenes), np.float32)
        if known.size:
            hubness[np.searchsorted(scenes, known)] = (fits - fits.mean()) * HUBNESS_UNIT
        return cls(scenes, records, np.isin(scenes, firsts).cumsum() - 1, hubness)

    def places(self, scenes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.scenes, scenes)

    def among(self, database: Database, source: str, *values: object) -> np.ndarray:
        """Whether `select rowid from source` gives each."""
        return np.isin(self.scenes, rowids(database, source, *values))

    def of_contents(self, contents: np.ndarray) -> np.ndarray:
        """Whether each belongs to one of them."""
        is_named = np.zeros(len(self.scenes), bool)
        is_named[contents] = True
        return np.asarray(is_named[self.contents])

    def cosines(self, unit: np.ndarray) -> np.ndarray:
        found, vectors = np.empty(len(self.scenes), np.float32), self.records["bytes"]

        def fill(thread: int) -> None:
            for start in range(thread * AT_ONCE, len(found), THREADS * AT_ONCE):
                some = np.s_[start : start + AT_ONCE]
                found[some] = vectors[some].astype(np.float32) @ unit

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(fill, range(THREADS)))
        return np.asarray(found * self.records["scale"])

    def context(self, scores: np.ndarray) -> np.ndarray:
        """For each, the mean of its own score and those of its neighbours in its file."""
        (first, after), totals = self._windows, np.append(0, scores.cumsum(dtype=float))
        return np.asarray((totals[after] - totals[first]) / (after - first))

    @cached_property
    def _windows(self) -> tuple[np.ndarray, np.ndarray]:
        places, ends = np.arange(len(self.scenes)), np.bincount(self.contents).cumsum()
        starts = np.append(0, ends)[self.contents]
        after = np.minimum(places + NEIGHBOURS + 1, ends[self.contents])
        return np.maximum(places - NEIGHBOURS, starts), after

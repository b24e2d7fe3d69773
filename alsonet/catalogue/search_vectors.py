"""The one short vector of each scene that a search reads: its frames' mean direction, in bytes.

The table that holds them is called `glances`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from alsonet.catalogue.database import Database

AT_ONCE = 256  # scenes; their floats then stay in the processor's cache


def direction(vectors: np.ndarray) -> np.ndarray:
    """Of [vectors, width], with the length 1."""
    floats = vectors.astype(np.float32)
    mean = (floats / (np.linalg.norm(floats, axis=1, keepdims=True) + 1e-9)).mean(0)
    return np.asarray(mean / (np.linalg.norm(mean) + 1e-9))


def packed(vectors: np.ndarray) -> bytes:
    unit = direction(vectors)
    scale = np.abs(unit).max() / 127 + 1e-12
    return bytes(
        np.array(scale, "<f4").tobytes() + (unit / scale).round().astype(np.int8).tobytes()
    )


def unpacked(record: bytes) -> np.ndarray:
    return direction(np.frombuffer(record, np.int8, offset=4)[None])


@dataclass(frozen=True)
class SearchVectors:
    scenes: np.ndarray  # their ids, ascending
    records: np.ndarray

    @classmethod
    def load(cls, database: Database) -> Self:
        (count,) = database.execute("select count(*) from glances").fetchone()
        (size,) = database.execute("select length(vector) from glances limit 1").fetchone() or [4]
        layout = np.dtype([("scale", "<f4"), ("bytes", np.int8, (size - 4,))])
        scenes, records = np.empty(count, np.int64), np.empty(count, layout)
        rows = database.execute("select scene, vector from glances order by scene")
        for start in range(0, count, AT_ONCE):
            ids, vectors = zip(*rows.fetchmany(AT_ONCE), strict=True)
            scenes[start : start + AT_ONCE] = ids
            records[start : start + AT_ONCE] = np.frombuffer(b"".join(vectors), layout)
        return cls(scenes, records)

    def cosines(self, unit: np.ndarray) -> np.ndarray:
        found, vectors = np.empty(len(self.scenes), np.float32), self.records["bytes"]
        for start in range(0, len(found), AT_ONCE):
            found[start : start + AT_ONCE] = (
                vectors[start : start + AT_ONCE].astype(np.float32) @ unit
            )
        return np.asarray(found * self.records["scale"])

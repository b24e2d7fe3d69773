"""The HDF5 feature store: for each stream, every clip's rows end to end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from alsonet.common.files import atomic
from alsonet.common.records import Record, check_version

FORMAT_VERSION = 1
FEATURE_TYPE = np.float16


class Recipe(Record):
    """How a stream is made. An imported stream has no backbone."""

    backbone: str | None
    rows: int
    image_size: int | None = None


@dataclass(frozen=True)
class Stream:
    rows: np.ndarray  # [rows of all clips, width]
    offsets: np.ndarray  # [clips + 1]: clip i owns rows[offsets[i] : offsets[i + 1]]

    @classmethod
    def of(cls, clips: Sequence[np.ndarray]) -> Self:
        return cls(np.concatenate(clips), np.cumsum([0, *map(len, clips)]))

    def take(self, clips: np.ndarray, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """One row from each of `count` equal spans: at random, or the middle without `rng`.

        A clip with fewer rows than that repeats them evenly. Returns [clips, count, width].
        """
        starts = self.offsets[clips, None]
        sizes = self.offsets[clips + 1, None] - starts
        chosen = (2 * np.arange(count) + 1) * sizes // (2 * count)
        if rng is not None:
            edges = np.arange(count + 1) * sizes // count
            drawn = rng.integers(edges[:, :-1], np.maximum(edges[:, 1:], edges[:, :-1] + 1))
            chosen = np.where(sizes >= count, drawn, chosen)
        return np.asarray(self.rows[starts + chosen])


@dataclass(frozen=True)
class Features:
    """A dataset's features, in memory."""

    clip_numbers: dict[str, int]
    streams: dict[str, Stream]
    recipes: dict[str, Recipe]

    @classmethod
    def load(cls, path: Path) -> Self:
        with h5py.File(path, "r") as file:
            version = file.attrs.get("format_version")
            check_version(path, None if version is None else int(version), FORMAT_VERSION)
            groups = file["streams"].items()
            return cls(
                {name: number for number, name in enumerate(file["clips"].asstr()[:])},
                {name: Stream(group["rows"][:], group["offsets"][:]) for name, group in groups},
                {name: Recipe.model_validate_json(group.attrs["recipe"]) for name, group in groups},
            )

    @property
    def widths(self) -> dict[str, int]:
        return {name: stream.rows.shape[1] for name, stream in self.streams.items()}

    def take(
        self, clips: Sequence[str], count: int, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """Each stream's [clips, count, width], chosen as `Stream.take` says."""
        numbers = np.array([self.clip_numbers[clip] for clip in clips], dtype=np.int64)
        return {name: stream.take(numbers, count, rng) for name, stream in self.streams.items()}


def write_features(
    path: Path,
    clips: Sequence[str],
    recipes: Mapping[str, Recipe],
    read_rows: Callable[[str, str], np.ndarray],
) -> None:
    """Write a store, holding one clip in memory at a time. `read_rows` takes (stream, clip)."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.create_dataset("clips", data=list(clips), dtype=h5py.string_dtype())
        for stream, recipe in recipes.items():
            group = file.create_group(f"streams/{stream}")
            group.attrs["recipe"] = recipe.model_dump_json()
            width = read_rows(stream, clips[0]).shape[1]
            stored = group.create_dataset(
                "rows", (0, width), FEATURE_TYPE, maxshape=(None, width), chunks=(64, width)
            )
            offsets = [0]
            for clip in clips:
                rows = read_rows(stream, clip)
                offsets.append(offsets[-1] + len(rows))
                stored.resize(offsets[-1], axis=0)
                stored[offsets[-2] :] = rows
            group["offsets"] = offsets

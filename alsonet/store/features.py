"""The HDF5 feature store: for each stream, every clip's vectors end to end."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from alsonet.common.errors import InputError, reading
from alsonet.common.files import atomic, require_room
from alsonet.common.progress import Progress
from alsonet.common.records import check_version
from alsonet.store.recipes import CATEGORY, Recipe

FORMAT_VERSION = 3  # version 2 lacks `Recipe.alike_frames`, and 1 all its fields after `file`
FEATURE_TYPE = np.float16
BATCH_CLIPS = 32  # that are decoded together
BYTES_A_NAME = 128  # at most, what a clip's name and offsets take besides its letters


@dataclass(frozen=True)
class Stream:
    vectors: np.ndarray  # [vectors of all clips, width]
    offsets: np.ndarray  # [clips + 1]: clip i owns vectors[offsets[i] : offsets[i + 1]]

    @classmethod
    def of(cls, clips: Sequence[np.ndarray]) -> Self:
        return cls(np.concatenate(clips), np.cumsum([0, *map(len, clips)]))

    def take(self, clips: np.ndarray, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """One vector from each of `count` equal spans: at random, or the middle without `rng`.

        A clip with fewer vectors than that repeats them evenly. Returns [clips, count, width].
        """
        starts = self.offsets[clips, None]
        sizes = self.offsets[clips + 1, None] - starts
        chosen = (2 * np.arange(count) + 1) * sizes // (2 * count)
        if rng is not None:
            edges = np.arange(count + 1) * sizes // count
            drawn = rng.integers(edges[:, :-1], np.maximum(edges[:, 1:], edges[:, :-1] + 1))
            chosen = np.where(sizes >= count, drawn, chosen)
        return np.asarray(self.vectors[starts + chosen])


@dataclass(frozen=True)
class Features:
    """A dataset's features, mapped into memory: processes share them, and read what they use."""

    clip_numbers: dict[str, int]
    streams: dict[str, Stream]
    recipes: dict[str, Recipe]

    @classmethod
    def load(cls, path: Path) -> Self:
        import h5py  # which captioning does without

        with reading(path), h5py.File(path, "r") as file:
            version = file.attrs.get("format_version")
            check_version(path, None if version is None else int(version), FORMAT_VERSION)
            groups = file.get("streams", {}).items()
            return cls(
                {name: number for number, name in enumerate(file["clips"].asstr()[:])},
                {
                    name: Stream(_mapped(path, group["rows"]), group["offsets"][:])
                    for name, group in groups
                },
                {name: Recipe.model_validate_json(group.attrs["recipe"]) for name, group in groups},
            )

    @property
    def widths(self) -> dict[str, int]:
        """Of the streams that describe the pictures."""
        return {name: s.vectors.shape[1] for name, s in self.streams.items() if name != CATEGORY}

    @property
    def category_count(self) -> int:
        return self.streams[CATEGORY].vectors.shape[1] if CATEGORY in self.streams else 0

    @property
    def is_from_text(self) -> bool:
        return any(recipe.from_text for recipe in self.recipes.values())

    @property
    def sources(self) -> dict[str, str]:
        return {name: recipe.source for name, recipe in self.recipes.items()}

    def vectors(self, stream: str, clip: str) -> np.ndarray:
        """All of one clip's."""
        start, stop = self.streams[stream].offsets[self.clip_numbers[clip] :][:2]
        return self.streams[stream].vectors[start:stop]

    def take(
        self, clips: Sequence[str], count: int, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """Each stream's [clips, count, width], chosen as `Stream.take` says."""
        numbers = np.array([self.clip_numbers[clip] for clip in clips], dtype=np.int64)
        return {name: stream.take(numbers, count, rng) for name, stream in self.streams.items()}

    def batches(self, clips: Sequence[str], frames: int) -> Iterator[dict[str, np.ndarray]]:
        """As `take`, for any number of clips."""
        for start in range(0, len(clips), BATCH_CLIPS):
            yield self.take(clips[start : start + BATCH_CLIPS], frames)


def write_features(
    path: Path,
    clips: Sequence[str],
    recipes: Mapping[str, Recipe],
    read_vectors: Callable[[str, str], np.ndarray],
) -> None:
    """Write a store, holding one clip in memory at a time. `read_vectors` takes (stream, clip).

    A clip may have no vectors. Tokens, given as int32, stay so.
    """
    import h5py

    progress = partial(Progress, clips, unit="clip")
    # Measured first, because only a dataset of a fixed size can be mapped.
    layouts = {
        stream: _measure(progress(f"checking {stream}"), partial(read_vectors, stream), recipe)
        for stream, recipe in recipes.items()
    }
    size = sum(int(ends[-1]) * width * kind.itemsize for ends, width, kind in layouts.values())
    with atomic(path) as scratch:
        require_room(
            scratch, size + sum(BYTES_A_NAME + len(clip.encode()) for clip in clips) + 2**16
        )
        with h5py.File(scratch, "w") as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.create_dataset("clips", data=list(clips), dtype=h5py.string_dtype())
            for stream, (offsets, width, kind) in layouts.items():
                group = file.create_group(f"streams/{stream}")
                group.attrs["recipe"] = recipes[stream].model_dump_json()
                group["offsets"] = offsets
                stored = group.create_dataset("rows", (offsets[-1], width), kind)
                for number, clip in enumerate(progress(f"storing {stream}")):
                    start, stop = offsets[number : number + 2]
                    if stop > start:
                        stored[start:stop] = read_vectors(stream, clip).astype(kind, copy=False)


def _measure(
    clips: Iterable[str], read: Callable[[str], np.ndarray], recipe: Recipe
) -> tuple[np.ndarray, int, np.dtype]:
    """A stream's offsets, width and type."""
    sizes = []
    kinds: dict[tuple[int, bool], str] = {}
    for clip in clips:
        sizes.append(len(vectors := read(clip)))
        if len(vectors):
            kinds.setdefault((vectors.shape[1], vectors.dtype == np.int32), clip)
    if len(kinds) > 1:
        widths = (f"{width} wide for {clip}" for (width, _), clip in kinds.items())
        raise InputError(f"{recipe.source}: {' but '.join(islice(widths, 2))}")
    width, is_tokens = next(iter(kinds), (1, False))
    return np.cumsum([0, *sizes]), width, np.dtype(np.int32 if is_tokens else FEATURE_TYPE)


def _mapped(path: Path, vectors: Any) -> np.ndarray:
    offset = vectors.id.get_offset()  # None if another program has compressed the file
    return np.asarray(
        vectors[:] if offset is None else np.memmap(path, vectors.dtype, "r", offset, vectors.shape)
    )

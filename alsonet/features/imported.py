"""Streams that the user already has: `<stream>.h5`, or a folder `<stream>/` of `.npy`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from alsonet.common.errors import InputError, first_line, print_warning
from alsonet.data.clip_names import clip_name
from alsonet.data.folders import files_by_clip
from alsonet.features.backbones.embedding import Source, embed_videos
from alsonet.features.backbones.loading import load_backbone, pin_revision
from alsonet.store.features import FEATURE_TYPE
from alsonet.store.recipes import MAX_WIDTH, Recipe

# Of a clip's mean vector. Other frames of the same clip stay within these.
MIN_COSINE, MAX_LENGTH_RATIO = 0.85, 1.3


class ImportedStream:
    """Reads one clip at a time. An HDF5 file stays open until `closing` ends."""

    def __init__(self, path: Path, max_vectors: int, closing: ExitStack) -> None:
        self.path, self.max_vectors = path, max_vectors
        self.width: int | None = None
        self.entries: Mapping[str, Any]  # clip -> its `.npy` file, or its key in the HDF5 file
        if path.is_dir():
            self.entries = files_by_clip(path, {".npy"})
            return
        try:
            file = closing.enter_context(h5py.File(path, "r", locking=False))
            # Entries such as `max_len` are single numbers, not clips.
            self.entries = {clip_name(k): k for k, item in file.items() if getattr(item, "ndim", 0)}
            self.file = file
        except (OSError, RuntimeError) as error:
            raise InputError(f"{path}: not HDF5, or cut short ({first_line(error)})") from None

    def read(self, name: str) -> np.ndarray:
        """[vectors, width]."""
        entry = self.entries[name]
        source = str(entry) if isinstance(entry, Path) else f"{self.path}: clip {name}"
        with _reading(source):
            array = entry if isinstance(entry, Path) else self.file[entry]
        vectors = read_vectors(array, self.max_vectors, source)
        self.width = self.width or vectors.shape[1]
        if vectors.shape[1] != self.width:
            raise InputError(
                f"{source}: {vectors.shape[1]} wide, but earlier clips are {self.width}"
            )
        return vectors


def read_vectors(array: Any, max_vectors: int, source: str) -> np.ndarray:
    """One clip's [vectors, width], checked and thinned, from an array or the path of a `.npy`."""
    with _reading(source):
        if isinstance(array, Path):
            array = np.lib.format.open_memmap(array, mode="r")  # never unpickles
        elif not isinstance(array, h5py.Dataset):
            array = np.asarray(array)
        vectors = _thinned(array, max_vectors, source)
    largest = np.abs(vectors).max()
    if not np.isfinite(largest):
        raise InputError(f"{source}: holds NaN or infinite values")
    if largest > np.finfo(FEATURE_TYPE).max:
        raise InputError(f"{source}: holds values beyond the limit of 65504; scale them down")
    return vectors.astype(FEATURE_TYPE)


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{source}: not a whole numeric array ({first_line(error)})") from None


def _thinned(array: Any, max_vectors: int, source: str) -> np.ndarray:
    if array.dtype.kind not in "fiu":
        raise InputError(f"{source}: holds {array.dtype}, not numbers")
    shape = [size for size in array.shape if size != 1]
    if len(shape) > 2 or 0 in shape or not array.shape:
        raise InputError(f"{source}: has the shape {array.shape}, not vectors x width")
    count, width = array.shape if array.ndim == 2 else [1, 1, *shape][-2:]
    if width > MAX_WIDTH:
        raise InputError(f"{source}: {width} wide, over the limit of {MAX_WIDTH}")
    if array.ndim != 2:
        array = np.reshape(array, (count, width))
    if count > max_vectors:
        array = array[(2 * np.arange(max_vectors) + 1) * count // (2 * max_vectors)]
    return np.array(array, np.promote_types(array.dtype, np.float32))


def check_claim(
    stream: str, recipe: Recipe, imported: ImportedStream, videos: Mapping[str, Source]
) -> Recipe:
    """On the first of `videos` that can be read, which go by their names in `imported`."""
    recipe = pin_revision(recipe)
    backbones = {stream: load_backbone(stream, recipe)}
    for name, video in videos.items():
        (outcome,) = embed_videos(backbones, [video])
        if not isinstance(outcome, InputError):
            if fault := _difference(imported.read(name), outcome[stream]):
                raise InputError(
                    f"{imported.path}: not made by {recipe.backbone}, as"
                    f" extract.imported_{stream} says: for clip {name}, {fault}"
                )
            return recipe
    print_warning(f"{imported.path}: no video is here to check that {recipe.backbone} made it")
    return recipe


def _difference(given: np.ndarray, computed: np.ndarray) -> str | None:
    if given.shape[1] != computed.shape[1]:
        return f"it is {given.shape[1]} wide, not {computed.shape[1]}"
    means = np.stack([each.mean(0, dtype=np.float64) for each in (given, computed)])
    lengths = np.linalg.norm(means, axis=1) + 1e-9
    if (cosine := means[0] @ means[1] / lengths.prod()) < MIN_COSINE:
        return f"their cosine is {cosine:.2f}"
    if lengths.max() > MAX_LENGTH_RATIO * lengths.min():
        return f"its vectors have the length {lengths[0]:.1f}, not {lengths[1]:.1f}"
    return None

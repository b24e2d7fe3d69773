"""Streams computed from video, through a cache that outlives a killed run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest
from alsonet.store.features import Recipe
from alsonet.video import embedding
from alsonet.video.embedding import Outcome

VIDEO_CODE = Path(embedding.__file__).parent


def compute_stream(
    stream: str, recipe: Recipe, videos: Mapping[str, Path], cache: Path
) -> tuple[dict[str, Path], dict[str, InputError]]:
    """Each clip's `.npy` file in the cache, and the clips whose video cannot be read."""

    def embed(paths: Iterable[Path]) -> Iterator[Outcome]:
        return embedding.embed_videos(embedding.load_backbone(stream, recipe), paths)

    return cached_rows(stream, recipe, videos, cache, embed, [VIDEO_CODE])


def cached_rows(
    stream: str,
    recipe: Recipe,
    videos: Mapping[str, Path],
    cache: Path,
    compute: Callable[[Iterable[Path]], Iterator[Outcome]],
    code: Sequence[Path],
) -> tuple[dict[str, Path], dict[str, InputError]]:
    """A clip is computed once for each content of its file, recipe and version of `code`."""
    weights = Path(str(recipe.backbone))
    sources = [*code, weights] if weights.exists() else code
    folder = cache / digest(sources, stream, recipe.model_dump_json())
    files, failures = {}, {}
    for clip, video in tqdm(videos.items(), "checking files", unit="clip", leave=False, delay=1):
        try:
            files[clip] = folder / f"{digest([video])}.npy"
        except OSError as error:
            failures[clip] = InputError(f"{video}: {error.strerror}")
    unfinished = [clip for clip, file in files.items() if not file.exists()]
    if unfinished:
        outcomes = compute(videos[clip] for clip in unfinished)
        progress = tqdm(unfinished, recipe.source, unit="clip", mininterval=1)
        for clip, outcome in zip(progress, outcomes, strict=True):
            if isinstance(outcome, InputError):
                failures[clip] = outcome
                del files[clip]
            else:
                save_rows(files[clip], outcome)
    return files, failures


def save_rows(path: Path, rows: np.ndarray) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.save(file, rows)

"""Streams computed from video, through a cache that outlives a killed run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest
from alsonet.store.features import Recipe
from alsonet.video import embedding

VIDEO_CODE = Path(embedding.__file__).parent


def compute_stream(
    stream: str, recipe: Recipe, videos: Mapping[str, Path], cache: Path
) -> tuple[dict[str, Path], dict[str, InputError]]:
    """Each clip's `.npy` file in the cache, and the clips whose video cannot be read.

    A clip is computed once for each content of its video, recipe and version of the video code.
    """
    weights = Path(str(recipe.backbone))
    sources = [VIDEO_CODE, weights] if weights.exists() else [VIDEO_CODE]
    folder = cache / digest(sources, stream, recipe.model_dump_json())
    files, failures = {}, {}
    for clip, video in tqdm(videos.items(), "checking videos", unit="clip", leave=False, delay=1):
        try:
            files[clip] = folder / f"{digest([video])}.npy"
        except OSError as error:
            failures[clip] = InputError(f"{video}: {error.strerror}")
    unfinished = [clip for clip, file in files.items() if not file.exists()]
    if unfinished:
        backbone = embedding.load_backbone(stream, recipe)
        outcomes = embedding.embed_videos(backbone, (videos[clip] for clip in unfinished))
        progress = tqdm(unfinished, recipe.backbone, unit="clip", mininterval=1)
        for clip, outcome in zip(progress, outcomes, strict=True):
            if isinstance(outcome, InputError):
                failures[clip] = outcome
                del files[clip]
            else:
                with atomic(files[clip]) as scratch, scratch.open("wb") as file:
                    np.save(file, outcome)
    return files, failures

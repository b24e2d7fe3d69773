"""Choose the clips that stand best for an archive."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alsonet.backbones.embedding import embed_videos
from alsonet.backbones.loading import load_backbone
from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.common.thinning import evenly_spaced
from alsonet.extraction.settings import ExtractSettings
from alsonet.store.features import Recipe

MIN_POOL = 3000  # clips that are looked at; more are thinned evenly


def varied(
    videos: Sequence[Path], chosen: Sequence[Path], count: int, device: str | None
) -> list[Path]:
    """`count` of `videos` to go with those already `chosen`, judged by their middle frames."""
    pool = evenly_spaced(videos, max(MIN_POOL, count))
    if count >= len(pool):
        return pool
    recipe = Recipe(backbone=ExtractSettings().auto_appearance, rows=1)
    backbones = {"appearance": load_backbone("appearance", recipe, device)}
    paths, vectors = [*chosen[-MIN_POOL:], *pool], {}
    outcomes = embed_videos(backbones, paths)
    for path, outcome in zip(Progress(paths, "choosing", unit="clip"), outcomes, strict=True):
        if not isinstance(outcome, InputError):
            vectors[path] = outcome["appearance"][0]
    if not vectors:
        return pool[:count]  # drafting says what is wrong with each
    readable, taken = list(vectors), len(vectors.keys() - set(pool))
    return [readable[n] for n in covering(np.stack(list(vectors.values())), taken, count)]


def covering(vectors: np.ndarray, taken: int, count: int) -> list[int]:
    """Each next vector is the one that brings all the others closest to a chosen one.

    The first `taken` are chosen already. Unlike the farthest, that is seldom an oddity.
    """
    centred = vectors.astype(np.float32) - vectors.mean(0, dtype=np.float32)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    cosines = unit @ unit.T
    nearest, chosen = cosines[:taken].max(0, initial=-1), list(range(taken))
    for _ in range(min(count, len(vectors) - taken)):
        gains = np.maximum(cosines, nearest).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        nearest = np.maximum(nearest, cosines[chosen[-1]])
    return chosen[taken:]

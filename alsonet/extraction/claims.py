"""Check that imported features are what the backbone named for them gives."""

from collections.abc import Mapping

import numpy as np

from alsonet.common.errors import InputError, print_warning
from alsonet.extraction.imported import ImportedStream
from alsonet.store.features import Recipe
from alsonet.video.embedding import Source, embed_videos
from alsonet.video.loading import load_backbone, pin_revision

# Of a clip's mean vector. Other frames of the same clip stay within these.
MIN_COSINE, MAX_LENGTH_RATIO = 0.85, 1.3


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

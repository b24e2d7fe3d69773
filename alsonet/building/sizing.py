"""The settings that `alsonet train` chooses where the user has chosen none."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from alsonet.datasets.clip import Clip
from alsonet.datasets.sources import find_import
from alsonet.model.settings import NetworkSettings
from alsonet.store.starting_point import StartingPoint
from alsonet.store.streams import NONE

MANY_CLIPS = 2_000  # from here on a GPU trains the paper's network
CAPTIONS_AN_EPOCH = 3_000  # on a CPU, unless there are more clips than that
MOST_CAPTIONS_SEEN = 200_000  # on a CPU, in all epochs of a training
MANY_CAPTIONS = 5_000  # from here on, rare words are left to the phrasebook


def sized(
    clips: Sequence[Clip],
    has_gpu: bool,
    chosen: Mapping[str, Any],
    borrows: bool = False,
    start_width: int | None = None,
) -> dict[str, Any]:
    """For these training clips. Most of `alsonet-plus`'s score comes from its phrasebook, so on a
    CPU the networks are small, and train for minutes. Beside borrowed sentences they count less,
    and are the same on every machine. A starting model sets the width, and that the learning rate.
    """
    corpus = {"min_word_count": 3 if sum(len(c.captions) for c in clips) >= MANY_CAPTIONS else 1}
    is_wide = (start_width or 0) >= NetworkSettings().width
    if has_gpu and len(clips) >= MANY_CLIPS and not borrows and (is_wide or not start_width):
        train = {"epochs": 20, "captions_per_clip": 10, "average_last": 0.3}
        return {"corpus": corpus, "train": train}
    network = {"width": 192, "heads": 3, "feed_forward": 768}
    if network.keys() & (chosen.get("network") or {}).keys():  # they must fit each other
        network = {}
    train = {
        "epochs": max(2, min(3 if borrows else 10, MOST_CAPTIONS_SEEN // len(clips))),
        "captions_per_clip": max(1, CAPTIONS_AN_EPOCH // len(clips)),
        **({} if is_wide else {"learning_rate": 0.002, "learning_rate_decay": 0.8}),
        "average_last": 0.3,
    }
    if all(clip.source for clip in clips) and len(clips) > CAPTIONS_AN_EPOCH:
        train["epochs"] = 1  # the general model's networks have hardly any say
    return {"corpus": corpus, "network": network | {"dropout": 0.1, "frames": 3}, "train": train}


def alike_features(start: StartingPoint, dataset: Path) -> dict[str, Any]:
    """The features that a model needs to go on from `start`."""
    extract: dict[str, Any] = {}
    for stream in ("appearance", "motion") if start.folder else ():
        if (recipe := start.features.get(stream)) is None:
            if not find_import(dataset, stream):
                extract[stream] = NONE
        elif recipe.backbone:
            extract[f"imported_{stream}" if recipe.file else stream] = recipe.backbone
    if recipe := start.features.get("appearance"):
        extract |= {"image_size": recipe.image_size, "merge_tokens": recipe.merge_tokens}
    return {"extract": extract}

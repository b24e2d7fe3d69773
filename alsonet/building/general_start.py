"""Whether a training goes on from the general model by itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alsonet.backbones.loading import pin_revision
from alsonet.building.settings import ModelSettings
from alsonet.building.starting import find_starting_point
from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations
from alsonet.datasets.sentences import SENTENCES
from alsonet.datasets.sources import dataset_sources
from alsonet.extraction.extract import choose_recipes
from alsonet.model.settings import SHAPE
from alsonet.store.general import GENERAL, has_general
from alsonet.store.starting_point import StartingPoint


def general_if_it_fits(
    data: Path, annotations: Annotations, own: ModelSettings, chosen: Mapping[str, Any]
) -> StartingPoint:
    """It gives way to whatever the user has chosen."""
    if not has_general() or annotations.format == SENTENCES or own.extract.from_text:
        return StartingPoint()
    start = find_starting_point(GENERAL, [])
    try:
        if SHAPE & (chosen.get("network") or {}).keys() or not own.plus.extra_text:
            raise InputError("the settings of `network` or `plus` rule it out")
        videos = dataset_sources(data, annotations.clips).values()
        recipes = choose_recipes(data, own.extract, videos)
        start.require_alike({s: r if r.file else pin_revision(r) for s, r in recipes.items()})
    except InputError as error:
        print(f"note: the general model is not used: {error}")
        return StartingPoint()
    print("note: going on from the general model; --from none starts from nothing")
    return start

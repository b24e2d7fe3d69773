"""Find the model that a training goes on from: the one that is named, or else the general model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from alsonet.build.settings import ModelSettings
from alsonet.captioning.loaded_model import find_model
from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import digest
from alsonet.data.authorship import model_name
from alsonet.data.clips import Annotations
from alsonet.data.folders import find_import
from alsonet.data.name_matching import dataset_sources
from alsonet.data.sentences import SENTENCES
from alsonet.features.backbones.loading import pin_revision
from alsonet.features.extract import choose_recipes
from alsonet.model.settings import SHAPE
from alsonet.plus.texts import learned_by
from alsonet.store.learned import Learned
from alsonet.store.model_folder import (
    CONFIG,
    GENERAL,
    LEARNED,
    TEACHER_WEIGHTS,
    TEXTS,
    WEIGHTS,
    has_general,
)
from alsonet.store.recipes import NONE
from alsonet.store.workspace import StartingPoint


def find_starting_point(name: str | None, outputs: Iterable[Path]) -> StartingPoint:
    """`outputs` are the folders that this training replaces."""
    if not name or name.lower() == NONE:
        return StartingPoint()
    from alsonet.model.config import read_config

    folder = find_model(name, whole=True)
    if any(folder.resolve().is_relative_to(own.resolve()) for own in outputs):
        raise InputError(f"{name}: training would replace this model; start from a copy of it")
    config = read_config(folder)
    files = [folder / file for file in (CONFIG, WEIGHTS, TEACHER_WEIGHTS, TEXTS, LEARNED)]
    if (learned := learned_by(folder)) is None:
        print_warning(f"{name}: does not record its training clips, so none can be recognised")
    return StartingPoint(
        folder=folder,
        name=model_name(name),
        digest=digest(filter(Path.exists, files)),
        words=config.words,
        verbs=config.verbs,
        verb_forms=config.verb_forms,
        features={stream: config.features[stream] for stream in config.architecture.streams},
        learned=learned or Learned(),
    )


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

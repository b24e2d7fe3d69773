"""How well a scene fits sentences in general. Such a hub would else come first in many searches.

It is the scene's mean cosine with its nearest among the general model's sentences, as in CSLS
(Conneau et al., 2018).
"""

import json
import math

import numpy as np

from alsonet.catalogue.database import Database, changing, rowids
from alsonet.catalogue.rows import picture_recipe
from alsonet.catalogue.search_vectors import HUBNESS_UNIT, unpacked
from alsonet.common.errors import reading
from alsonet.common.progress import Progress
from alsonet.common.vectors import unit_vectors
from alsonet.plus.texts import text_vectors
from alsonet.store.model_folder import CONFIG, TEXTS, general_folder
from alsonet.store.recipes import Recipe

NEAREST, MOST_SENTENCES = 128, 16_000
AT_ONCE = 1024  # scenes


def add_hubness(database: Database) -> None:
    """To the scenes that lack it, if there is a general model of the catalogue's backbone."""
    ask = "scenes where id > (select coalesce(max(scene), 0) from hubness)"
    scenes = rowids(database, ask)
    if not scenes.size or (sentences := general_sentences(picture_recipe(database))) is None:
        return
    ask = "select scene, vector from glances where scene >= ? order by scene limit ?"
    for first in Progress(np.sort(scenes)[::AT_ONCE].tolist(), "weighing scenes", unit="batch"):
        ids, records = zip(*database.execute(ask, [first, AT_ONCE]), strict=True)
        fits = hubness(np.stack(list(map(unpacked, records))), sentences) / HUBNESS_UNIT
        with changing(database):
            rows = zip(ids, fits.round().astype(int).tolist(), strict=True)
            database.executemany("insert into hubness values (?, ?)", rows)


def hubness(scenes: np.ndarray, sentences: np.ndarray, nearest: int = NEAREST) -> np.ndarray:
    """From unit vectors."""
    count = min(nearest, len(sentences))
    return np.asarray(np.partition(scenes @ sentences.T, -count)[:, -count:].mean(1))


def general_sentences(recipe: Recipe | None) -> np.ndarray | None:
    if not (recipe and ((folder := general_folder()) / TEXTS).exists()):
        return None
    with reading(folder / CONFIG):
        features = json.loads((folder / CONFIG).read_bytes())["features"]
        own = Recipe.model_validate(features["appearance"])
    if (own.backbone, own.revision) != (recipe.backbone, recipe.revision):
        return None
    vectors = text_vectors(folder)
    step = math.ceil(len(vectors) / MOST_SENTENCES)
    return unit_vectors(vectors[::step]) if vectors.size else None

"""Write scenes, vectors and corrections into a catalogue, within a transaction."""

from collections.abc import Mapping, Sequence

import numpy as np

from alsonet.catalogue.database import (
    MAX_SCENES,
    Database,
    Scene,
    is_doubted,
    relatives_of,
    scenes_where,
    setting,
)
from alsonet.catalogue.search_vectors import packed
from alsonet.common.errors import InputError
from alsonet.store.features import FEATURE_TYPE
from alsonet.store.recipes import Recipe

PICTURE = "appearance"  # the stream that is searched
THUMBNAIL, THUMBNAIL_SIDE = "thumbnail", 48  # the mean of a scene's frames, to know it again


def kind_of(stream: str, recipe: Recipe) -> str:
    """Vectors of one kind can stand for each other."""
    made = recipe.backbone, recipe.revision, recipe.image_size, recipe.merge_tokens
    return " ".join(map(str, (stream, *made)))


def picture_recipe(database: Database) -> Recipe | None:
    stored = setting(database, "recipe")
    return Recipe.model_validate_json(stored) if stored else None


def set_picture_recipe(database: Database, recipe: Recipe) -> None:
    """The first one stays."""
    add = "insert or ignore into settings values ('recipe', ?)"
    database.execute(add, [recipe.model_dump_json()])


def add_scene(
    database: Database,
    content: str,
    span: tuple[float, float] | None,
    is_whole: bool,
    vectors: Mapping[str, np.ndarray],
    recipes: Mapping[str, Recipe],
) -> int:
    values = content, *([round(time, 2) for time in span] if span else [None, None]), is_whole
    add = "insert into scenes (content, start, end, is_whole) values (?, ?, ?, ?)"
    scene = _new_scene(database, add, values)
    set_picture_recipe(database, recipes[PICTURE])
    database.execute("insert into glances values (?, ?)", [scene, packed(vectors[PICTURE])])
    for stream, recipe in recipes.items():
        add_vectors(database, scene, stream, recipe, vectors[stream])
    if THUMBNAIL in vectors:
        add_thumbnail(database, scene, vectors[THUMBNAIL])
    return scene


def copy_scenes(part: Database, database: Database, content: str) -> list[Scene]:
    """With their vectors and captions, from another catalogue. Gives them as they are there."""
    add = f"insert into scenes values (null{', ?' * (len(Scene._fields) - 1)})"
    for scene in (scenes := scenes_where(part, "content = ? order by id", content)):
        ids = _new_scene(database, add, scene[1:]), scene.id
        set_doubt(database, ids[0], is_doubted(part, scene))
        found = part.execute("select ?, vector from glances where scene = ?", ids)
        database.executemany("insert into glances values (?, ?)", found)
        streams = part.execute("select ?, kind, count, vectors from streams where scene = ?", ids)
        database.executemany("insert into streams values (?, ?, ?, ?)", streams)
    if scenes and (recipe := picture_recipe(part)):
        set_picture_recipe(database, recipe)
    return scenes


def _new_scene(database: Database, add: str, values: Sequence[object]) -> int:
    scene = database.execute(add, values).lastrowid or 0
    # Counting is slow, and no id is below the count.
    if (
        scene > MAX_SCENES
        and database.execute("select count(*) from scenes").fetchone()[0] > MAX_SCENES
    ):
        raise InputError(f"a catalogue holds at most {MAX_SCENES:,} scenes; begin another")
    return scene


def add_vectors(
    database: Database, scene: int, stream: str, recipe: Recipe, vectors: np.ndarray
) -> None:
    values = scene, kind_of(stream, recipe), len(vectors), vectors.astype(FEATURE_TYPE).tobytes()
    database.execute("insert into streams values (?, ?, ?, ?)", values)


def add_thumbnail(database: Database, scene: int, frames: np.ndarray) -> None:
    pixels = frames.mean(0, np.float32).round().astype(np.uint8).tobytes()
    database.execute("insert into streams values (?, ?, 1, ?)", [scene, THUMBNAIL, pixels])


def stored_vectors(
    database: Database, scene: int, stream: str, recipe: Recipe
) -> np.ndarray | None:
    ask = "select count, vectors from streams where scene = ? and kind = ?"
    row = database.execute(ask, [scene, kind_of(stream, recipe)]).fetchone()
    return np.frombuffer(row[1], FEATURE_TYPE).reshape(row[0], -1) if row else None


def set_doubt(database: Database, scene: int, is_doubtful: bool) -> None:
    change = (
        "replace into doubts values (?)" if is_doubtful else "delete from doubts where scene = ?"
    )
    database.execute(change, [scene])


def correct(database: Database, scene: int, caption: str) -> None:
    database.executemany(
        "update scenes set caption = ?, is_corrected = 1, expected_cider = null, drafted_by = '',"
        " model = '' where id = ?",
        [(caption, each) for each in relatives_of(database, scene)],
    )

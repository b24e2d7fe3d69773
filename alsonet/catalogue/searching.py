"""One search of a catalogue: filter its scenes, score them, and make hits of the best."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from alsonet.catalogue.database import Database, hidden_scenes, is_doubted, scenes_where
from alsonet.catalogue.details import UNDATED, Details, Filters
from alsonet.catalogue.hits import Hit
from alsonet.catalogue.moments import Found, choose
from alsonet.catalogue.rows import PICTURE, picture_recipe
from alsonet.catalogue.scanning import is_unchanged, path_of
from alsonet.catalogue.search_scores import LIKENESS_WEIGHT, WEAK_LIKENESS, Direction, score_parts
from alsonet.catalogue.search_vectors import SearchVectors, direction
from alsonet.catalogue.versions import search_vector_of
from alsonet.common.errors import InputError


class Loaded:
    """What the searches of one state of a catalogue share."""

    def __init__(self, database: Database) -> None:
        self.vectors = vectors = SearchVectors.load(database)
        self.details = Details.load(database, vectors)
        self.is_photo = vectors.among(database, "scenes where start is null")
        self.is_hidden = [
            np.isin(vectors.scenes, hidden_scenes(database, d)) for d in (False, True)
        ]

    @cached_property
    def taken(self) -> np.ndarray:
        """[scenes]: the latest date of any copy."""
        by_content = np.full(len(self.vectors.scenes), UNDATED)
        np.maximum.at(by_content, self.details.contents, self.details.taken)
        return np.asarray(by_content[self.vectors.contents])


@dataclass(frozen=True)
class Search:
    query: str
    example: Path | None
    filters: Filters
    limit: int
    deleted: bool

    def hits(self, database: Database, loaded: Loaded, unit: Direction) -> list[Hit]:
        vectors, details = loaded.vectors, loaded.details
        is_shown, liking = ~loaded.is_hidden[self.deleted], np.zeros(len(details.ids), np.int64)
        if not is_shown.any():
            return []
        if self.filters.kind:
            is_shown &= loaded.is_photo == (self.filters.kind == "photos")
        if (passes := self.filters.passes(database, details)) is not None:
            is_shown &= vectors.of_contents(details.contents[passes])
            liking += passes * 1000
        scores, is_weak = np.zeros(len(is_shown)), np.zeros(len(is_shown), bool)
        if self.query:
            parts = score_parts(database, vectors, details, self.query, unit)
            scores, is_weak = parts.scores(vectors), parts.is_weak
            liking += parts.files_words
        own = np.zeros(0, int)
        if self.example:
            example, own = _look_at(database, vectors, self.example)
            likeness = vectors.cosines(example)
            scores = scores + (LIKENESS_WEIGHT if self.query else 1) * likeness
            is_weak = is_weak if self.query else likeness < WEAK_LIKENESS
            is_shown[own] = False

        def look_up(place: int) -> Found:
            """Of a file's copies, it takes one that passes the filters and has the most words; and
            of those that are there, the earliest."""
            (scene,) = scenes_where(database, "id = ?", int(vectors.scenes[place]))
            ask = """select path, id, taken, (not is_absent) / (3.0 + came)
            from files join details using (path, content) where content = ?"""
            found = database.execute(ask, [scene.content]) if details.ids.size else ()
            rows = {path: rest for path, *rest in found}

            def liked(path: bytes) -> float:
                number, _, earliness = rows.get(path, [0, None, 0])
                at = np.searchsorted(details.ids, number)
                return float(liking[at] + earliness) if number in details.ids[at : at + 1] else 0

            path, is_there = path_of(database, scene.content, liked)
            return Found(place, scene, path, is_there, rows.get(os.fsencode(path), [0, None])[1])

        order = scores if self.query or self.example else loaded.taken
        left_out = list(map(look_up, own.tolist()))
        return [
            _hit(database, found, float(scores[best]), bool(is_weak[best]))
            for found, best in choose(
                database, vectors, order, is_shown, self.limit, look_up, left_out
            )
        ]


def _look_at(
    database: Database, vectors: SearchVectors, example: Path
) -> tuple[np.ndarray, np.ndarray]:
    """Its direction, and the places of its own scenes if it is a file of the catalogue."""
    path = os.fsencode(example.resolve())
    known = database.execute("select stamp, content from files where path = ?", [path]).fetchall()
    contents = [content for stamp, content in known if is_unchanged(path, stamp)]
    if contents and (scenes := scenes_where(database, "content = ? order by id", contents[0])):
        stored = np.stack([search_vector_of(database, scene) for scene in scenes])
        own = vectors.places(np.array([scene.id for scene in scenes]))
        return direction(stored[:1] if scenes[0].is_whole else stored), own
    from alsonet.features.backbones.embedding import embed_videos
    from alsonet.features.backbones.loading import load_backbone

    recipe = picture_recipe(database)
    assert recipe is not None
    (outcome,) = embed_videos({PICTURE: load_backbone(PICTURE, recipe)}, [example])
    if isinstance(outcome, InputError):
        raise outcome
    earlier = "scenes where content in (select content from files where path = ?)"
    return direction(outcome[PICTURE]), np.flatnonzero(vectors.among(database, earlier, path))


def _hit(database: Database, found: Found, score: float, is_weak: bool) -> Hit:
    scene = found.scene
    return Hit(
        video=str(found.path),
        start=scene.start,
        end=scene.end,
        caption=scene.caption,
        score=round(score, 4),
        expected_cider=scene.expected_cider,
        drafted_by=scene.drafted_by,
        is_absent=not found.is_there,
        is_weak=is_weak,
        is_doubtful=is_doubted(database, scene),
        taken=None if found.taken is None else str(np.datetime64(found.taken, "s")),
    )

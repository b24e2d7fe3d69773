"""Which of the best scenes a search shows: one for each moment, and few of one video."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alsonet.catalogue.database import Database, Scene
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.catalogue.versions import (
    RINGS,
    SAME_PIXELS,
    pixels_apart,
    search_vector_of,
    thumbnail_of,
)

VIDEO_SHARE = 0.3  # of the list, that one video may have while other files wait
APART = 30  # seconds, that its scenes must lie from each other meanwhile
LOOKAHEAD = 20  # scenes below the last hit, among which a better form of a hit may be
# Files of one name are forms of one moment if they are this alike, and were taken together.
ALIKE, TOGETHER = 0.8, 3  # a cosine; seconds
LIVE = 4  # seconds: the motion of a Live Photo is no longer
SAME_RINGS = 3  # levels of 255
FORM = re.compile(r"(?<=^img_)e(?=\d)|[-_. ](edited|copy|preview|thumb|thumbnail|small|hevc)$")


class Found(NamedTuple):
    place: int  # in `SearchVectors`
    scene: Scene
    path: Path
    is_there: bool
    taken: int | None

    @property
    def name(self) -> str:
        return FORM.sub("", self.path.stem.lower())

    def merit(self) -> tuple[int, ...]:
        """A video comes before its poster, a photo before its motion, and all before a preview."""
        size, scene = 0, self.scene
        with suppress(OSError):
            size = self.path.stat().st_size
        is_long = (scene.end or 0) > LIVE
        return (
            bool(scene.is_corrected),
            self.is_there,
            is_long,
            scene.end is None,
            bool(self.taken),
            size,
        )


class Moments:
    """Each is the forms in which it was found, the best scored first."""

    def __init__(self, database: Database, most: int) -> None:
        self._database, self.all = database, list[list[Found]]()
        self._named: dict[str, list[list[Found]]] = defaultdict(list)
        self._outlines = np.empty((most, len(RINGS)), np.float32)

    def add(self, found: Found) -> None:
        self._outlines[len(self.all)] = self._outline(found)
        self.all.append(forms := [found])
        self._named[found.name].append(forms)

    def with_form(self, found: Found) -> list[Found] | None:
        """The moment that this is a copy, a preview or another form of."""
        gaps = np.abs(self._outlines[: len(self.all)] - self._outline(found)).max(1)
        alike = (self.all[number] for number in np.flatnonzero(gaps <= SAME_RINGS))
        for forms in (*self._named[found.name], *alike):
            captions = {f.scene.caption for f in (*forms, found) if f.scene.is_corrected}
            if len(captions) <= 1 and self._are_forms(forms[0], found):
                return forms
        return None

    def _are_forms(self, one: Found, other: Found) -> bool:
        scenes = one.scene, other.scene
        if scenes[0].content == scenes[1].content:
            return False
        if pixels_apart(self._database, *scenes) <= SAME_PIXELS:
            return True
        is_together = one.path.parent == other.path.parent and one.path != other.path
        if one.taken is not None and other.taken is not None:
            is_together |= abs(one.taken - other.taken) <= TOGETHER
        first, second = (search_vector_of(self._database, scene) for scene in scenes)
        is_named_so = one.name == other.name and is_together
        return is_named_so and _lie_within(0, *scenes) and bool(first @ second >= ALIKE)

    def _outline(self, found: Found) -> np.ndarray | float:
        pixels = thumbnail_of(self._database, found.scene)
        return np.nan if pixels is None else RINGS @ pixels.ravel()


def choose(
    database: Database,
    vectors: SearchVectors,
    scores: np.ndarray,
    is_shown: np.ndarray,
    limit: int,
    look_up: Callable[[int], Found],
    left_out: Sequence[Found] = (),
) -> list[tuple[Found, int]]:
    """Each hit, and the place of its best scored form. No form of `left_out` is among them."""
    limit = max(0, min(limit, len(scores))) + len(left_out)
    moments, further, waiting = Moments(database, limit), 0, list[int]()
    for found in left_out:
        moments.add(found)
    of_video: dict[int, list[Scene]] = defaultdict(list)
    for place in _best_first(scores, is_shown, 2 * (limit + LOOKAHEAD)):
        if (further := further + (len(moments.all) == limit)) > LOOKAHEAD:
            break
        shown = of_video[content := int(vectors.contents[place])]
        if len(shown) >= max(1, int(VIDEO_SHARE * (limit - len(left_out)))):
            waiting.append(place)
        elif forms := moments.with_form(found := look_up(place)):
            forms.append(found)
            of_video[content] = of_video[int(vectors.contents[forms[0].place])]
        elif any(_lie_within(APART, found.scene, scene) for scene in shown):
            waiting.append(place)
        elif len(moments.all) < limit:
            moments.add(found)
            shown.append(found.scene)
    for place in waiting:
        if len(moments.all) < limit and not moments.with_form(found := look_up(place)):
            moments.add(found)
    hits = [(max(each, key=Found.merit), each[0].place) for each in moments.all[len(left_out) :]]
    return sorted(hits, key=lambda hit: -scores[hit[1]])


def _best_first(scores: np.ndarray, is_shown: np.ndarray, likely: int) -> Iterator[int]:
    """Only the `likely` number are sorted, unless more are asked for."""
    places = np.flatnonzero(is_shown)
    own = scores[places]
    is_high = own >= (np.partition(own, -likely)[-likely] if len(own) > likely else -np.inf)
    for part in (is_high, ~is_high):
        yield from places[part][np.argsort(-own[part], kind="stable")].tolist()


def _lie_within(seconds: float, one: Scene, other: Scene) -> bool:
    if one.end is None or other.end is None:
        return True
    return max(one.start or 0, other.start or 0) - min(one.end, other.end) < seconds

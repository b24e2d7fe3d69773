"""Know a picture again after a tag, a turn or a new encoding, so that its correction follows it.

A backbone's vectors cannot tell that: the next shot of a burst is often nearer than a new encoding.
So thumbnails decide. Scenes of format 1 have none, and are known only by the very same vectors.
"""

from collections.abc import Collection, Iterator, Sequence
from math import inf

import numpy as np

from alsonet.catalogue.database import Database, Scene, relatives_of, scenes_where
from alsonet.catalogue.glances import unpacked
from alsonet.catalogue.rows import THUMBNAIL, THUMBNAIL_SIDE, correct
from alsonet.catalogue.scanning import path_of

SAME_PIXELS = 5  # levels of 255 by which a thumbnail's pixel may differ. A coarse encoding gives 4.
SAME_VECTORS = 0.998  # a cosine, where there is no thumbnail
SAME_SHOT = 0.95  # the cosine by which a scene is known in a video that was edited in its place
SAME_TIME = 0.5  # seconds
CANDIDATES, AT_ONCE = 8, 2**22  # files that are compared closely with each; pairs, compared roughly

# A thumbnail's means over square rings, which no turn changes.
_STEPS = np.abs(np.arange(THUMBNAIL_SIDE) - (THUMBNAIL_SIDE - 1) / 2).astype(int)
_IN_RING = np.maximum.outer(_STEPS, _STEPS).ravel() == np.unique(_STEPS)[:, None]
RINGS = (_IN_RING / _IN_RING.sum(1, keepdims=True)).astype(np.float32)


def follow_pictures(
    database: Database, gone: Collection[str], present: Collection[str], were_together: bool
) -> set[str]:
    """Join contents that show the same, where neither has a better match. Gives those that were.

    Files that `were_together` in the archive may be shots from a tripod, so they must be equal.
    """
    ranks: dict[tuple[str, str], tuple[float, bool]] = {}
    for pair in _candidates(database, sorted(gone), sorted(present)) if gone and present else ():
        if (distance := _distance(database, *pair)) <= (0 if were_together else SAME_PIXELS):
            old_name, new_name = (path_of(database, each)[0].stem for each in pair)
            ranks[pair] = distance, old_name != new_name
    best: dict[str, tuple[float, bool]] = {}
    matched: set[str] = set()
    for pair in sorted(ranks, key=ranks.__getitem__):
        if all(best.get(each, ranks[pair]) == ranks[pair] for each in pair):
            best |= dict.fromkeys(pair, ranks[pair])
            matched.update(pair)
            for old, new in zip(*(_scenes(database, each) for each in pair), strict=True):
                _join(database, old, new)
    return matched


def follow_edit(database: Database, earlier: str, content: str) -> bool:
    """For a file that was changed in its place: a video that was cut, or a photo's exposure.

    Says whether any correction has found its scene.
    """
    is_found = False
    for old in scenes_where(database, "content = ? and is_corrected", earlier):
        free = "content = ? and (start is null) = ? and not is_corrected order by abs(start - ?)"
        scenes = scenes_where(database, free, content, old.start is None, old.start)
        cosines = [_cosine(database, old, scene) for scene in scenes]
        if old.start is None:
            alike = [s for s in scenes if _pixels_apart(database, old, s, True) <= SAME_PIXELS]
        else:
            least = max(SAME_SHOT, max(cosines, default=0) - 0.005)
            alike = [
                scene for scene, cosine in zip(scenes, cosines, strict=True) if cosine >= least
            ]
        if alike:
            _join(database, old, alike[0])
            is_found = True
    return is_found


def _join(database: Database, old: Scene, new: Scene) -> None:
    """Two different corrections each stay with their own scene."""
    captions = {scene.caption for scene in (old, new) if scene.is_corrected}
    if len(captions) <= 1:
        scenes = {*relatives_of(database, old.id), *relatives_of(database, new.id)}
        add = "replace into relatives values (?, ?)"
        database.executemany(add, [(scene, min(scenes)) for scene in scenes])
        for caption in captions:
            correct(database, new.id, caption)


def _scenes(database: Database, content: str) -> list[Scene]:
    return scenes_where(database, "content = ? order by start", content)


def _candidates(
    database: Database, gone: Sequence[str], present: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Pairs whose first scenes look roughly alike."""
    by_thumbnail = _outlines(database, gone, True)
    others = _outlines(database, [each for each in gone if each not in by_thumbnail], False)
    if by_thumbnail:
        yield from _nearest(by_thumbnail, _outlines(database, present, True))
    if others:
        yield from _nearest(others, _outlines(database, present, False))


def _outlines(
    database: Database, contents: Sequence[str], by_thumbnail: bool
) -> dict[str, np.ndarray]:
    """A few numbers for each that has a scene, and if asked a thumbnail."""
    outlines = {}
    for content in contents:
        for scene in scenes_where(database, "content = ? order by start limit 1", content):
            if not by_thumbnail:
                outlines[content] = _glance(database, scene)[:64].copy()
            elif (pixels := _thumbnail(database, scene)) is not None:
                outlines[content] = (RINGS @ pixels.reshape(-1, 3)).ravel()
    return outlines


def _nearest(
    gone: dict[str, np.ndarray], present: dict[str, np.ndarray]
) -> Iterator[tuple[str, str]]:
    """For each of the fewer, its nearest among the others."""
    if not present:
        return
    few, many = sorted((gone, present), key=len)
    names, others, vectors = list(few), list(many), np.array(list(many.values()), np.float64)
    lengths, step = (vectors**2).sum(1), max(1, AT_ONCE // len(others))
    for start in range(0, len(names), step):
        own = names[start : start + step]
        distances = lengths - 2 * np.stack([few[name] for name in own]) @ vectors.T
        nearest = np.argpartition(distances, min(CANDIDATES, len(others)) - 1)[:, :CANDIDATES]
        for name, places in zip(own, nearest, strict=True):
            yield from ((name, others[n]) if few is gone else (others[n], name) for n in places)


def _distance(database: Database, earlier: str, content: str) -> float:
    """That of their least alike scenes."""
    olds, news, worst = _scenes(database, earlier), _scenes(database, content), 0.0
    if len(olds) != len(news):
        return inf
    for old, new in zip(olds, news, strict=True):
        if (old.end is None) != (new.end is None) or abs(
            (old.end or 0) - (new.end or 0)
        ) > SAME_TIME:
            return inf
        if (worst := max(worst, _pixels_apart(database, old, new))) > SAME_PIXELS:
            break
    return worst


def _pixels_apart(database: Database, old: Scene, new: Scene, any_exposure: bool = False) -> float:
    """Where their thumbnails differ most, in the turn that fits best."""
    before, after = _thumbnail(database, old), _thumbnail(database, new)
    if before is None or after is None:
        return 0 if _cosine(database, old, new) >= SAME_VECTORS else inf
    if any_exposure and after.std():
        after = (after - after.mean()) * np.clip(before.std() / after.std(), 0.5, 2) + before.mean()
    turns = np.stack([np.rot90(after, turn) for turn in range(4)])
    return float(np.abs(turns - before).mean(-1).max((1, 2)).min())


def _thumbnail(database: Database, scene: Scene) -> np.ndarray | None:
    ask = "select vectors from streams where scene = ? and kind = ?"
    if (row := database.execute(ask, [scene.id, THUMBNAIL]).fetchone()) is None:
        return None
    return np.frombuffer(row[0], np.uint8).reshape(THUMBNAIL_SIDE, -1, 3).astype(np.float32)


def _cosine(database: Database, old: Scene, new: Scene) -> float:
    return float(_glance(database, old) @ _glance(database, new))


def _glance(database: Database, scene: Scene) -> np.ndarray:
    ask = "select vector from glances where scene = ?"
    return unpacked(database.execute(ask, [scene.id]).fetchone()[0])

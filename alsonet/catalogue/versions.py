"""Whether a file that has gone has a new version, was deleted, or may be on another disk.

A picture is known again after a tag, a turn or a new encoding, so that its correction follows it.
A backbone's vectors cannot tell that: the next shot of a burst is often nearer than a new encoding.
So thumbnails decide. Scenes of format 1 have none, and are known only by the very same vectors.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alsonet.catalogue.database import (
    AWAY,
    DELETED,
    Database,
    Scene,
    changing,
    hidden_scenes,
    kin_of,
    relatives_of,
    scenes_where,
    setting,
)
from alsonet.catalogue.rows import THUMBNAIL, THUMBNAIL_SIDE, correct
from alsonet.catalogue.scanning import RUN, is_unchanged, path_of
from alsonet.catalogue.search_vectors import unpacked
from alsonet.common.errors import print_warning

# Levels of 255 by which a thumbnail's pixel may differ. An encoding's noise is spread out, so the
# most must also be in proportion to the mean: two forms of one kind differ only in a name.
SAME_PIXELS, ROUNDING, PEAK_TO_MEAN = 8, 2, 8
BRIGHT, SAME_IF_BRIGHT = 128, 40  # where more exposure may have clipped a colour
SAME_VECTORS = 0.998  # a cosine, where there is no thumbnail
SAME_SHOT = 0.95  # the cosine by which a scene is known in a video that was edited in its place
SAME_TIME = 0.5  # seconds
CANDIDATES, AT_ONCE = 8, 2**22  # files that are compared closely with each; pairs, compared roughly

# A thumbnail's means over square rings, which no turn changes.
_STEPS = np.abs(np.arange(THUMBNAIL_SIDE) - (THUMBNAIL_SIDE - 1) / 2).astype(int)
_IN_RING = np.maximum.outer(_STEPS, _STEPS).ravel() == np.unique(_STEPS)[:, None]
RINGS = (_IN_RING / _IN_RING.sum(1, keepdims=True)).astype(np.float32)


class Sighting(NamedTuple):
    """A row of `files`."""

    path: bytes
    content: str
    stamp: str
    is_absent: int
    came: int
    went: int


def settle(database: Database) -> None:
    """Ends a run. It deletes nothing."""
    if not database.execute(f"select 1 from files where {RUN} in (came, went)").fetchone():
        return
    with changing(database):
        run = int(setting(database, "run") or 0)
        files = list(map(Sighting._make, database.execute("select * from files")))
        folders: dict[bytes, list[Sighting]] = defaultdict(list)
        for file in files:
            folders[os.path.dirname(file.path)].append(file)  # noqa: PTH120, of bytes
        ask = "select content from scenes where id > (select value from settings where name = ?)"
        present = {file.content for file in files if not file.is_absent}
        new = present & {content for (content,) in database.execute(ask, ["matched"])}
        gone = {file.content for file in files} - present
        corrected = {
            c for (c,) in database.execute("select content from scenes where is_corrected")
        }
        missed = gone & corrected & {file.content for file in files if file.went == run}

        matched = follow_pictures(database, gone, new, were_together=False)
        matched |= follow_pictures(database, missed - matched, present - new, were_together=True)
        kin = kin_of(database)
        arrived = {
            kin.get(f.content, f.content) for f in files if not f.is_absent and f.came == run
        }
        for own in folders.values():
            deleted = _deleted(own, kin)
            left = [file for file in own if file.is_absent == AWAY and file.went == run]
            deleted.update(file for file in left if kin.get(file.content, file.content) in arrived)
            successors = {f.path: f.content for f in own if f.content in new and not f.is_absent}
            for file in left:
                pair = file.content, successors.get(file.path, "")
                # If several videos are all replaced at once, that is another disk, and no cut.
                may_be_cut = file in deleted or len(left) == 1
                is_open = pair[0] in gone and pair[1] and matched.isdisjoint(pair)
                if is_open and follow_edit(database, *pair, may_be_cut):
                    deleted.add(file)
            mark = f"update files set is_absent = {DELETED} where path = ? and content = ?"
            database.executemany(mark, (file[:2] for file in deleted))
        _warn_of_hidden_corrections(database)
        database.execute("update settings set value = value + 1 where name = 'run'")
        database.execute("replace into settings select 'matched', coalesce(max(id), 0) from scenes")


def _deleted(folder: list[Sighting], kin: dict[str, object]) -> set[Sighting]:
    """A missing file was deleted if one that lay beside it is in that folder still, or again."""
    if not (away := [f for f in folder if f.is_absent == AWAY and f.came < f.went]):
        return set()
    here = [file for file in folder if not file.is_absent and is_unchanged(file.path, file.stamp)]
    earliest = min((file.came for file in here), default=inf)
    runs = {file.went for file in here if file.came > file.went}  # that missed the very same file
    # A touched or renamed one may be a copy on another card, unless nothing else is here.
    missed: dict[int, set[object]] = defaultdict(set)
    for file in folder:
        missed[file.went].add(kin.get(file.content, file.content))
    pictures = {kin.get(file.content, file.content) for file in here}
    runs |= {run for run, own in missed.items() if pictures and pictures <= own}
    return {file for file in away if earliest < file.went or file.went in runs}


def _warn_of_hidden_corrections(database: Database) -> None:
    hidden = set(hidden_scenes(database, False)) - set(hidden_scenes(database, True))
    ask = f"""select id, path from scenes join files using (content)
    where is_corrected and went = {RUN} group by id"""
    if paths := [path for scene, path in database.execute(ask) if scene in hidden]:
        print_warning(
            f"{len(paths)} corrected scene(s) are of files that were deleted or changed, such as"
            f" {Path(os.fsdecode(paths[0]))}; `alsonet search --deleted` finds them until they are"
            " forgotten"
        )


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
            for old, new in _counterparts(database, *pair):
                _join(database, old, new)
    return matched


def follow_edit(database: Database, earlier: str, content: str, may_be_cut: bool) -> bool:
    """For a file that was changed in its place: a photo's exposure, or a video that was cut.

    Says whether any scene was found again.
    """
    olds, news = _scenes(database, earlier), _scenes(database, content)
    if not (olds and news) or (olds[0].start is None) != (news[0].start is None):
        return False
    if olds[0].start is None:
        before, after = thumbnail_of(database, olds[0]), thumbnail_of(database, news[0])
        pairs = [(0, 0)] if _differ_in_exposure(before, after) else []
    else:
        pairs = _same_shots(database, olds, news) if may_be_cut else []
    for old, new in pairs:
        _join(database, olds[old], news[new])
    return bool(pairs)


def _differ_in_exposure(before: np.ndarray | None, after: np.ndarray | None) -> bool:
    """And in nothing else."""
    if before is None or after is None or np.abs(before - after).mean() < 1 or np.ptp(after) < 10:
        return False
    powers = np.vander(after.ravel() / 255, 4)
    curve = powers @ np.linalg.lstsq(powers, before.ravel())[0]
    limits = np.where(after.ravel() < BRIGHT, SAME_PIXELS, SAME_IF_BRIGHT)
    return bool((np.abs(curve - before.ravel()) <= limits).all() and before.std() > SAME_PIXELS)


def _same_shots(database: Database, olds: list[Scene], news: list[Scene]) -> list[tuple[int, int]]:
    """The places of scenes that are alike, about as long, and each other's nearest."""
    vectors = [np.stack([search_vector_of(database, s) for s in each]) for each in (olds, news)]
    lengths = [np.array([(s.end or 0) - (s.start or 0) for s in each]) for each in (olds, news)]
    is_alike = vectors[0] @ vectors[1].T >= SAME_SHOT
    if not (olds[0].is_whole and news[0].is_whole):
        is_alike &= np.abs(np.log(lengths[0][:, None] / lengths[1])) < np.log(1.5)
    looks = vectors  # which hardly tell the spans of one shot apart, as thumbnails do
    if thumbnail_of(database, olds[0]) is not None:
        looks = [
            np.stack([np.asarray(thumbnail_of(database, s)).ravel() for s in e])
            for e in (olds, news)
        ]
    old, new = (each.astype(np.float64) for each in looks)
    distances = (old**2).sum(1)[:, None] - 2 * old @ new.T + (new**2).sum(1)
    nearest = enumerate(distances.argmin(1).tolist())
    return [(a, b) for a, b in nearest if is_alike[a, b] and distances[:, b].argmin() == a]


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
    return scenes_where(database, "content = ? order by not is_whole, start", content)


def _counterparts(database: Database, earlier: str, content: str) -> list[tuple[Scene, Scene]]:
    """Their scenes in pairs, or none. Short clips are paired whole, and in the shots of both."""
    olds, news = _scenes(database, earlier), _scenes(database, content)
    if not (olds and news and olds[0].is_whole and news[0].is_whole):
        return list(zip(olds, news, strict=True)) if len(olds) == len(news) else []
    shots = product(olds[1:], news[1:])
    return [(olds[0], news[0]), *(pair for pair in shots if _have_same_times(*pair))]


def _have_same_times(old: Scene, new: Scene) -> bool:
    gaps = abs((old.start or 0) - (new.start or 0)), abs((old.end or 0) - (new.end or 0))
    return (old.end is None) == (new.end is None) and max(gaps) <= SAME_TIME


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
        for scene in scenes_where(
            database, "content = ? order by not is_whole, start limit 1", content
        ):
            if not by_thumbnail:
                outlines[content] = search_vector_of(database, scene)[:64].copy()
            elif (pixels := thumbnail_of(database, scene)) is not None:
                outlines[content] = RINGS @ pixels.ravel()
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
    """That of their least alike scenes; or of the whole, for a short clip."""
    pairs, worst = _counterparts(database, earlier, content), 0.0
    for old, new in pairs[:1] if pairs and pairs[0][0].is_whole else pairs:
        if (worst := max(worst, pixels_apart(database, old, new))) > SAME_PIXELS:
            break
    return worst if pairs else inf


def pixels_apart(database: Database, old: Scene, new: Scene) -> float:
    """Where their thumbnails differ most, in the turn that fits best; if that may be noise."""
    if not _have_same_times(old, new):
        return inf
    before, after = thumbnail_of(database, old), thumbnail_of(database, new)
    if before is None or after is None:
        cosine = search_vector_of(database, old) @ search_vector_of(database, new)
        return 0 if cosine >= SAME_VECTORS else inf
    gaps = min((np.abs(np.rot90(after, turn) - before) for turn in range(4)), key=np.max)
    return float(gaps.max()) if gaps.max() <= ROUNDING + PEAK_TO_MEAN * gaps.mean() else inf


def thumbnail_of(database: Database, scene: Scene) -> np.ndarray | None:
    ask = "select vectors from streams where scene = ? and kind = ?"
    if (row := database.execute(ask, [scene.id, THUMBNAIL]).fetchone()) is None:
        return None
    return np.frombuffer(row[0], np.uint8).reshape(THUMBNAIL_SIDE, -1).astype(np.float32)


def search_vector_of(database: Database, scene: Scene) -> np.ndarray:
    ask = "select vector from glances where scene = ?"
    return unpacked(database.execute(ask, [scene.id]).fetchone()[0])

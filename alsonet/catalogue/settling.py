"""Whether a file that has gone has a new version, was deleted, or may be on another disk."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from alsonet.catalogue.database import (
    AWAY,
    DELETED,
    Database,
    changing,
    hidden_scenes,
    kin_of,
    setting,
)
from alsonet.catalogue.scanning import RUN, is_unchanged
from alsonet.catalogue.versions import follow_edit, follow_pictures
from alsonet.common.errors import print_warning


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
    earliest = min((file.came for file in here), default=float("inf"))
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

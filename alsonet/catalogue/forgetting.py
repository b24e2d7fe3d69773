"""Erase files from a catalogue, so that its bytes hold no name, caption or picture of them."""

import json
import os
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from alsonet.catalogue.database import (
    AWAY,
    DELETED,
    PRESENT,
    Database,
    changing,
    hidden_scenes,
    kin_of,
    relatives_of,
    scenes_where,
)
from alsonet.catalogue.scanning import path_of, within
from alsonet.catalogue.search_scores import FILLERS
from alsonet.common.errors import InputError
from alsonet.data.authorship import file_id
from alsonet.data.tokens import tokenise
from alsonet.store.model_folder import CONFIG, GENERAL, general_folder, has_general

Words = tuple[str, ...]


class Row(NamedTuple):
    path: bytes
    content: str
    state: int  # PRESENT, AWAY or DELETED


def forget(database: Database, paths: Sequence[Path]) -> int:
    """Says how many files. One that has a copy or a later version elsewhere loses only its path."""
    ask = "select path, content, is_absent from files where path != x''"
    rows = list(map(Row._make, database.execute(ask)))
    chosen = {row for path in paths for row in _named(path, rows)}
    chosen |= {row for row in rows if not paths and row.state == DELETED}
    kept = _changed_in_place(database, chosen, paths)
    chosen, spared = chosen - kept, {row.content for row in kept}
    before = _corrections(database)
    living = {row.content for row in rows if row.state != DELETED and row not in chosen}
    database.execute("pragma secure_delete = on")
    with changing(database):
        drop = "delete from files where path = ? and content = ?"
        database.executemany(drop, ((row.path, row.content) for row in chosen))
        contents = {row.content for row in chosen} - living - spared
        kin = kin_of(database)
        pictures = {kin[content] for content in contents & kin.keys()}
        versions = {content for content in kin if kin[content] in pictures} - living - spared
        erased = {content for content in contents | versions if _erase(database, content, living)}
        after = _corrections(database)
        _erase_echoes(database, before - after, after)
        for index in ("words", "own_words"):
            database.execute(f"insert into {index} ({index}) values ('rebuild')")
    database.execute("vacuum")  # free pages may hold their earlier captions
    if before != after:
        _note(f"{len(before - after)} corrected caption(s) are erased")
    for _, content, state in chosen:
        if content in living and state != DELETED:
            _note(f"{path_of(database, content)[0]}: is a copy, and keeps the captions")
    if still := [row.path for row in chosen if row.state == PRESENT and os.path.isfile(row.path)]:  # noqa: PTH113
        _note(f"{os.fsdecode(still[0])}: is still there, so indexing its folder adds it again")
    return len({kin.get(content, content) for content in contents & erased})


def was_forgotten(database: Database, id_in_sheet: str) -> bool:
    ask = "select 1 from forgotten where checksum = ?"
    return bool(database.execute(ask, [_checksum(id_in_sheet)]).fetchone())


def _checksum(id_in_sheet: str) -> int:
    return zlib.crc32(id_in_sheet.encode())


def _named(path: Path, rows: Sequence[Row]) -> list[Row]:
    """Where the path still leads somewhere, what another disk has under that name is spared."""
    is_named, name = within([path]), os.fsencode(path)
    if not (named := [row for row in rows if is_named(row.path)]):
        raise InputError(f"{path}: the catalogue has no such file or folder")
    if not os.path.lexists(path):
        return named
    if away := [row for row in named if row.state == AWAY]:
        _note(
            f"{len(away)} absent file(s) are kept, since their disk may be unplugged; to forget"
            " them, name them or their folder while it is gone, such as"
            f" {os.fsdecode(away[0].path)}"
        )
    if own := [row for row in named if row.path == name]:
        return [row for row in own if row.state != AWAY]
    return [row for row in named if row.state == DELETED]


def _corrections(database: Database) -> set[Words]:
    return {tokenise(scene.caption) for scene in scenes_where(database, "is_corrected")}


def _erase_echoes(database: Database, erased: set[Words], kept: set[Words]) -> None:
    """A model that has learned a caption may have given it, or a name in it, to other scenes.

    Those get a caption again from the next model.
    """
    if not erased:
        return
    private = set().union(*erased).difference(*kept, FILLERS)
    if has_general():
        config = json.loads((general_folder() / CONFIG).read_bytes())
        private = private.difference(config["words"], config["phrasebook_words"])
    ask = "select id, caption from scenes where not is_corrected and drafted_by != ?"
    drafts = ((scene, tokenise(caption)) for scene, caption in database.execute(ask, [GENERAL]))
    echoes = [[scene] for scene, words in drafts if words in erased or private.intersection(words)]
    blank = "update scenes set caption = '', expected_cider = null, drafted_by = '' where id = ?"
    database.executemany(blank, echoes)
    if echoes:
        _note(f"{len(echoes)} caption(s) that a model wrote had their words, and are erased too")


def _changed_in_place(database: Database, rows: set[Row], paths: Sequence[Path]) -> set[Row]:
    """A file that was only edited or damaged keeps its corrections, unless it is named itself."""
    replaced, named = set(hidden_scenes(database, deleted=True)), set(map(os.fsencode, paths))
    spared = {
        row
        for row in rows
        if row.path not in named and os.path.lexists(row.path)
        if any(
            s.id not in replaced
            for s in scenes_where(database, "content = ? and is_corrected", row.content)
        )
    }
    if spared:
        _note(
            f"{len(spared)} file(s) have only changed, such as {os.fsdecode(min(spared).path)}, so"
            " their earlier corrections are kept; to forget those, name the file"
        )
    return spared


def _contents_like(database: Database, scene: int) -> set[str]:
    relatives = relatives_of(database, scene)
    return {each.content for n in relatives for each in scenes_where(database, "id = ?", n)}


def _erase(database: Database, content: str, living: set[str]) -> bool:
    """Says whether all of it has gone. An old sheet may need a scene to find its later version."""
    scenes = scenes_where(database, "content = ?", content)
    doomed = [[s.id] for s in scenes if living.isdisjoint(_contents_like(database, s.id))]
    for table, column in {
        "scenes": "id",
        "relatives": "scene",
        "imports": "scene",
        "doubts": "scene",
    }.items():
        database.executemany(f"delete from {table} where {column} = ?", doomed)
    database.execute("delete from files where content = ?", [content])
    if len(doomed) < len(scenes):
        database.execute("insert into files values (x'', ?, '', ?, -1, -1)", [content, DELETED])
    database.execute("insert or ignore into forgotten values (?)", [_checksum(file_id(content))])
    return len(doomed) == len(scenes)


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)

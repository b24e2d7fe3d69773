"""A catalogue's file. Each change is one transaction, so that the file is always whole.

It has a rollback journal and no write-ahead log, so it is one file, also on a network disk.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from alsonet.common.errors import InputError
from alsonet.common.records import check_version

VERSION, APPLICATION = 2, int.from_bytes(b"also")
MAX_SCENES = 2_000_000  # a search holds 772 bytes of each in memory
PATIENCE = 120  # seconds that a search waits for a write to end, or a write for a search
PRESENT, AWAY, DELETED = range(3)  # a file's `is_absent`. One that is away may be on another disk.
FIRST_SCHEMA = f"""
begin immediate;
create table settings (name text primary key, value);
insert into settings values ('revision', 0);
-- Scenes belong to a content. A path only says where that has been seen.
create table files (
    path blob, content text, stamp text, is_absent integer default 0, primary key (path, content)
);
create index files_by_content on files (content);
create table scenes (
    id integer primary key autoincrement,
    content text,
    start real, end real,  -- in seconds; null for a photo
    is_whole integer,  -- the whole of its file
    caption text default '',
    expected_cider real,
    drafted_by text default '',  -- the name of the model that wrote the caption
    model text default '',  -- a hash of its files; null if the scene shows nothing to caption
    is_corrected integer default 0
);
create index scenes_by_content on scenes (content);
create index corrections on scenes (id) where is_corrected;
create table glances (scene integer primary key references scenes on delete cascade, vector blob);
create table streams (
    scene integer references scenes on delete cascade, kind text, count integer, vectors blob,
    primary key (scene, kind)
);
create virtual table words using fts5 (
    caption, content = scenes, content_rowid = id, tokenize = 'porter unicode61'
);
create trigger added after insert on scenes begin
    insert into words (rowid, caption) values (new.id, new.caption);
end;
create trigger changed after update of caption on scenes begin
    insert into words (words, rowid, caption) values ('delete', old.id, old.caption);
    insert into words (rowid, caption) values (new.id, new.caption);
end;
create trigger removed after delete on scenes begin
    insert into words (words, rowid, caption) values ('delete', old.id, old.caption);
end;
pragma application_id = {APPLICATION};
pragma user_version = 1;
commit;
"""
# A reader of version 1 makes these as temporary tables, and so leaves the file as it is.
LATER_TABLES = """
-- Scenes that show the same picture, in versions of a file. They share their correction.
create {kind} table relatives (scene integer primary key, picture integer);
create index relatives_by_picture on relatives (picture);
-- What a row of a sheet said when it was last imported.
create {kind} table imports (
    scene integer, source text, checksum text, primary key (scene, source)
);
-- Scenes whose caption its model doubts.
create {kind} table doubts (scene integer primary key);
-- Checksums of the ids of forgotten files, so that their rows in old sheets are passed over.
create {kind} table forgotten (checksum integer primary key);
"""
UPGRADE = f"""
begin immediate;
{LATER_TABLES.format(kind="")}
-- The numbers of the runs in which a file last came, and last went.
alter table files add came integer default -1;
alter table files add went integer default -1;
update files set went = 0 where is_absent;
-- Version 1 kept only the corrected scenes of a replaced file, and none of a pale picture.
update scenes set content = content || '-' where content in (
    select content from files group by content having max(stamp) = ''
);
update files set content = content || '-' where content || '-' in (select content from scenes);
delete from files where content not in (select content from scenes);
insert into settings values ('run', 0);
insert into settings select 'matched', coalesce(max(id), 0) from scenes;
pragma user_version = {VERSION};
commit;
"""

Database = sqlite3.Connection


class Scene(NamedTuple):
    id: int
    content: str
    start: float | None
    end: float | None
    is_whole: bool
    caption: str
    expected_cider: float | None
    drafted_by: str
    model: str | None
    is_corrected: bool


@contextmanager
def opened(path: Path, create: bool = False, write: bool = False) -> Iterator[Database]:
    if path.is_dir():
        raise InputError(f"{path}: a folder, and a catalogue is a file")
    if not (create or path.exists()):
        raise InputError(f"{path}: no such catalogue; make it with `alsonet index FOLDER`")
    try:
        with closing(sqlite3.connect(path, PATIENCE, isolation_level=None)) as database:
            if create and not database.execute("pragma page_count").fetchone()[0]:
                database.executescript(FIRST_SCHEMA)
            if database.execute("pragma application_id").fetchone()[0] != APPLICATION:
                raise InputError(f"{path}: not a catalogue of alsonet")
            if _checked_version(path, database) < VERSION:
                database.executescript(
                    UPGRADE if create or write else LATER_TABLES.format(kind="temp")
                )
            database.execute("pragma foreign_keys = on")
            yield database
    except sqlite3.Error as error:
        hint = "; is the disk full?" if "I/O" in str(error) else ""
        raise InputError(f"{path}: {error}{hint}") from None


def _checked_version(path: Path, database: Database) -> int:
    """SQLite reads what is missing of a last page as zeros."""
    with database:
        database.execute("begin")  # so that no write changes the size meanwhile
        version, pages, page_size = (
            int(database.execute(f"pragma {name}").fetchone()[0])
            for name in ("user_version", "page_count", "page_size")
        )
        check_version(path, version, VERSION)
        if path.stat().st_size < pages * page_size:
            raise InputError(f"{path}: cut short; copy it again, or restore it from a backup")
    return version


@contextmanager
def changing(database: Database) -> Iterator[None]:
    """All of the block's changes are made, or none."""
    database.execute("begin immediate")
    with database:
        yield
        database.execute("update settings set value = value + 1 where name = 'revision'")


def setting(database: Database, name: str) -> str | None:
    row = database.execute("select value from settings where name = ?", [name]).fetchone()
    return row and str(row[0])


def scenes_where(database: Database, condition: str, *values: object) -> list[Scene]:
    return list(
        map(Scene._make, database.execute(f"select * from scenes where {condition}", values))
    )


def relatives_of(database: Database, scene: int) -> list[int]:
    """The scenes that show its picture. It is the first."""
    ask = "select b.scene from relatives a join relatives b using (picture) where a.scene = ?"
    return [scene, *(each for (each,) in database.execute(ask, [scene]) if each != scene)]


def is_doubted(database: Database, scene: Scene) -> bool:
    ask = "select 1 from doubts where scene = ?"
    return bool(scene.drafted_by and database.execute(ask, [scene.id]).fetchone())


def kin_of(database: Database) -> dict[str, object]:
    """For the contents that are versions of one file, a value that they share."""
    ask = "select content, min(picture) from relatives join scenes on id = scene group by content"
    return dict(database.execute(ask))


def hidden_scenes(database: Database, deleted: bool) -> list[int]:
    """Those that a later version of their file stands for; and unless `deleted`, deleted ones."""
    ask = """
    with gone as (
        select content, min(is_absent) state from files
        where content in (select content from files where is_absent) group by content
    )
    select own.id from gone join scenes own using (content) where state > ? or state and exists (
        select 1 from relatives mine join relatives theirs using (picture)
        join scenes other on other.id = theirs.scene join files on files.content = other.content
        where mine.scene = own.id and (is_absent, -other.id) < (state, -own.id)
    )"""
    return [scene for (scene,) in database.execute(ask, [DELETED if deleted else AWAY])]

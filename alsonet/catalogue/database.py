"""A catalogue's file. Each change is one transaction, so that the file is always whole.

It has a rollback journal and no write-ahead log, so it is one file, also on a network disk.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.records import check_version

VERSION, APPLICATION = 3, int.from_bytes(b"also")
MAX_SCENES = 2_000_000  # a search holds about 850 bytes of each in memory
PATIENCE = 120  # seconds that a search waits for a write to end, or a write for a search
PRESENT, AWAY, DELETED = range(3)  # a file's `is_absent`. One that is away may be on another disk.
KEEP_WORDS = """
create trigger {prefix}added after insert on {table} begin
    insert into {index} (rowid, {column}) values (new.id, new.{column});
end;
create trigger {prefix}changed after update of {column} on {table} begin
    insert into {index} ({index}, rowid, {column}) values ('delete', old.id, old.{column});
    insert into {index} (rowid, {column}) values (new.id, new.{column});
end;
create trigger {prefix}removed after delete on {table} begin
    insert into {index} ({index}, rowid, {column}) values ('delete', old.id, old.{column});
end;
"""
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
{KEEP_WORDS.format(index="words", table="scenes", column="caption", prefix="")}
pragma application_id = {APPLICATION};
pragma user_version = 1;
commit;
"""
# The tables that each version adds. A reader of an earlier one makes them as temporary tables, and
# so leaves the file as it is.
LATER_TABLES = {
    2: """
-- Scenes that show the same picture, in versions of a file. They share their correction.
create table {schema}.relatives (scene integer primary key, picture integer);
create index relatives_by_picture on relatives (picture);
-- What a row of a sheet said when it was last imported.
create table {schema}.imports (
    scene integer, source text, checksum text, primary key (scene, source)
);
-- Scenes whose caption its model doubts.
create table {schema}.doubts (scene integer primary key);
-- Checksums of the ids of forgotten files, so that their rows in old sheets are passed over.
create table {schema}.forgotten (checksum integer primary key);
""",
    3: """
create table {schema}.details (
    id integer primary key, path blob, content text,
    scene integer,  -- the first of its content
    taken integer,  -- in seconds since 1970, on the clock of the place where it was taken
    words text,  -- its owner's: names, descriptions and keywords
    depth integer,  -- how many of its path's last names are among those
    sidecars text,  -- their stamps, when they were read
    unique (path, content),
    foreign key (path, content) references files on delete cascade
);
create index details_by_scene on details (scene, taken);
create virtual table {schema}.own_words using fts5 (
    words, content = details, content_rowid = id,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
-- How well a scene fits sentences in general, in ten-thousandths of a cosine.
create table {schema}.hubness (
    scene integer primary key references scenes on delete cascade, fit integer
);
-- Checksums of a model's captions that were written into sidecars.
create table {schema}.handed_out (checksum integer primary key);
""",
}
UPGRADES = {
    2: """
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
""",
    3: f"""
{KEEP_WORDS.format(index="own_words", table="details", column="words", prefix="own_")}
create index absent_files on files (content) where is_absent;
""",
}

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
            for version in range(_checked_version(path, database) + 1, VERSION + 1):
                if create or write:
                    steps = LATER_TABLES[version].format(schema="main") + UPGRADES[version]
                    database.executescript(
                        f"begin immediate; {steps} pragma user_version = {version}; commit;"
                    )
                else:
                    database.executescript(LATER_TABLES[version].format(schema="temp"))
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


def numbers(database: Database, columns: str, source: str, *values: object) -> list[np.ndarray]:
    """Columns of integers. As one text each, they come many times as fast as row by row."""
    joined = ", ".join(f"group_concat({column})" for column in columns.split("; "))
    texts = database.execute(f"select {joined} from {source}", values).fetchone()
    return [np.fromstring(text or "", np.int64, sep=",") for text in texts]


def rowids(database: Database, source: str, *values: object) -> np.ndarray:
    return numbers(database, "rowid", source, *values)[0]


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

"""Keep each file's date and its owner's words in the catalogue, and filter a search by them."""

import os
import re
import unicodedata
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, Self

import numpy as np

from alsonet.captioning.results import as_utf8
from alsonet.catalogue.database import Database, changing, numbers, rowids
from alsonet.catalogue.metadata import Metadata, read_metadata
from alsonet.catalogue.scanning import File
from alsonet.catalogue.search_vectors import SearchVectors
from alsonet.catalogue.xmp import sidecars_of
from alsonet.common.errors import InputError, print_warning
from alsonet.common.progress import Progress

AT_ONCE = 256  # files in a transaction
MAX_WORDS = 20_000  # characters of a file's
UNDATED = -(2**40)
# Chinese, Japanese, Korean, Thai, Lao, Khmer and Burmese leave words unspaced, or join endings on.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
)
BESIDE_A_NUMBER = re.compile(r"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
RUN_TOGETHER = re.compile(r"[A-Z][a-z]{2,}(?=[A-Z][a-z])|(?<=[a-z]{3})[A-Z][a-z]{2,}")

Day = date | str | int  # a text or a number may also be a month or a year
Kind = Literal["photos", "videos"]


def spaced(text: str) -> str:
    """So that SQLite finds the words of any script, and the year in `Lisbon2019`."""
    text = UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", as_utf8(text)).casefold())
    return BESIDE_A_NUMBER.sub(" ", text).replace("\u0451", "\u0435")  # Russian's io is often an ie


def checksum(caption: str) -> int:
    return zlib.crc32(" ".join(caption.split()).encode(errors="replace"))


def was_handed_out(database: Database, text: str) -> bool:
    """A photo manager may have copied a model's caption to where it has no mark."""
    ask = "select 1 from handed_out where checksum = ?"
    return bool(database.execute(ask, [checksum(text)]).fetchone())


def set_details(database: Database, file: File, content: str, is_there: bool = True) -> None:
    """Within a transaction. A file that is not there has only its names."""
    sidecars, path = [each.path for each in file.sidecars], os.fsencode(file.path)
    found = Metadata()
    if is_there:
        found = read_metadata(file.path, sidecars, lambda error: print_warning(str(error)))
    ask = "select max(depth) from details where path = ?"
    depth = max(file.depth, database.execute(ask, [path]).fetchone()[0] or 0)
    names = [*file.path.parts[-depth:-1], file.path.stem]
    written = found.peoples([*found.descriptions, *found.keywords])
    text = "\n".join([*names, *(each for each in written if not was_handed_out(database, each))])
    words = spaced(" ".join([text, *RUN_TOGETHER.findall(text)])[:MAX_WORDS])
    taken = found.taken and int(np.datetime64(found.taken, "s").astype(np.int64))
    database.execute(
        "insert into details values"
        " (null, ?1, ?2, (select min(id) from scenes where content = ?2), ?3, ?4, ?5, ?6)"
        " on conflict (path, content) do update set taken = ?3, words = ?4, depth = ?5,"
        " sidecars = ?6",
        [path, content, taken, words, depth, file.sidecar_stamps if is_there else None],
    )


def update_details(database: Database, found: Mapping[bytes, File]) -> None:
    """Of known files: those that have none yet, and those whose sidecars have changed."""
    ask = """select path, content, is_absent, coalesce(depth, 0), sidecars
    from files left join details using (path, content) where path != x''"""
    stale = []
    for path, content, is_absent, depth, sidecars in database.execute(ask).fetchall():
        if not is_absent and (file := found.get(path)):
            if depth < file.depth or sidecars != file.sidecar_stamps:
                stale.append((file, content, True))
        elif not depth:
            place = Path(os.fsdecode(path))
            file = File(place, "", sidecars=tuple(map(File.at, sidecars_of(place))))
            stale.append((file, content, not is_absent and os.path.exists(path)))  # noqa: PTH110
    with Progress[None](label="reading dates and words", total=len(stale), unit="file") as progress:
        for start in range(0, len(stale), AT_ONCE):
            with changing(database):
                for each in stale[start : start + AT_ONCE]:
                    set_details(database, *each)
                    progress.update()


@dataclass(frozen=True)
class Details:
    """What a search holds of the files, in order of their ids in the table `details`.

    A path that a file has left does not count.
    """

    ids: np.ndarray
    contents: np.ndarray  # as `SearchVectors` numbers them
    taken: np.ndarray

    @classmethod
    def load(cls, database: Database, vectors: SearchVectors) -> Self:
        columns = f"id; scene; coalesce(taken, {UNDATED})"
        ids, scenes, taken = numbers(database, columns, "details where scene > 0")
        left = """files f cross join details using (path, content) where is_absent
        and is_absent > (select min(is_absent) from files where content = f.content)"""
        order = np.argsort(ids)
        order = order[~np.isin(ids[order], numbers(database, "id", left)[0])]
        return cls(ids[order], vectors.contents[vectors.places(scenes[order])], taken[order])

    def among(self, database: Database, source: str, *values: object) -> np.ndarray:
        """[files]: whether `select rowid from source` gives each."""
        return np.isin(self.ids, rowids(database, source, *values))


@dataclass(frozen=True)
class Filters:
    since: Day | None = None
    until: Day | None = None
    folder: Path | None = None
    kind: Kind | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, "photos", "videos"):
            raise InputError(f"no kind '{self.kind}', only photos and videos")
        if (period := self.period) and period[0] >= period[1]:
            raise InputError(f"no day is both since {self.since} and until {self.until}")

    @property
    def period(self) -> tuple[int, int] | None:
        """In seconds. It takes in all of `until`."""
        if self.since is None and self.until is None:
            return None
        first, last = _as_day(self.since or "0001"), _as_day(self.until or "9999") + 1
        return int(first.astype("M8[s]").astype(int)), int(last.astype("M8[s]").astype(int))

    def passes(self, database: Database, details: Details) -> np.ndarray | None:
        """[files]: whether each has the right date and folder. None if any will do."""
        if not (self.period or self.folder):
            return None
        if not details.ids.size and database.execute("select 1 from scenes").fetchone():
            raise InputError("the catalogue has no dates and folders yet; index the archive again")
        passes = _in_folder(database, details, self.folder) if self.folder else details.ids > 0
        if period := self.period:
            passes &= (period[0] <= details.taken) & (details.taken < period[1])
        return passes


def _as_day(day: Day) -> np.datetime64:
    text = day.isoformat()[:10] if isinstance(day, date) else str(day).strip()
    if parts := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?))?(?:[-/.](\d\d?))?", text):
        with suppress(ValueError):
            return np.datetime64("-".join(each.zfill(2) for each in parts.groups() if each))
    raise InputError(f"{day}: not a date; write it as 2020, 2020-12 or 2020-12-25")


def _in_folder(database: Database, details: Details, folder: Path) -> np.ndarray:
    """By its path; or else by its last names, wherever in the archive it lies."""
    slash = os.sep.encode()
    whole = os.fsencode(folder.expanduser().resolve()).rstrip(slash)
    inside = "details where path between ? and ? or path = ?"
    found = details.among(database, inside, whole + slash, whole + slash + b"\xff", whole)
    if not found.any():
        name = slash + os.fsencode(folder) + slash
        found = details.among(database, "details where instr(path, ?)", name)
    if not found.any():
        names = (os.fsdecode(path) for (path,) in database.execute("select path from details"))
        folders = {name for path in names for name in path.split(os.sep)[:-1]}  # noqa: PTH206
        near = sorted(name for name in folders if spaced(folder.name) in spaced(name))
        hint = f"; did you mean '{near[0]}'?" if near else ""
        raise InputError(f"{folder}: the catalogue has no such folder{hint}")
    return found

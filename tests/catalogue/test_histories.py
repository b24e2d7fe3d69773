"""Random histories of an archive, against a plain model of the rules.

The model knows each file's picture by its number, which the catalogue must tell from the pixels.
"""

import random
import shutil
from copy import deepcopy
from itertools import count
from pathlib import Path

import pytest
from searching import read_csv, save_shot, write_csv

from alsonet import InputError
from alsonet.common.files import digest

PLACES = [Path("archive", folder, f"{name}.png") for folder in (".", "disk") for name in "abcd"]
STEPS = """add edit tag move swap copy delete unplug index index
export fork correct correct import_ import_"""


class History:
    def __init__(self, catalogue, seed):
        self.catalogue, self.random = catalogue, random.Random(seed)
        self.numbers, self.words = count(3), count()
        self.disk = {PLACES[number]: number for number in range(3)}  # path -> picture
        self.other_disk = {}
        self.corrections = {}  # picture -> caption
        self.pictures = {}  # file_id -> picture
        self.sheets = {}  # path -> its bases and what is typed in it, by picture

    def pick(self, items):
        return self.random.choice(sorted(items))

    def add(self, path=None):
        self.disk[path := path or self.pick(PLACES)] = next(self.numbers)
        save_shot(path, self.disk[path])

    def edit(self):
        self.add(self.pick(self.disk))

    def tag(self):
        """With all its copies, so that a picture is never in two forms at once."""
        picture, tag = self.disk[self.pick(self.disk)], str(next(self.words))
        if picture not in self.other_disk.values():
            for path in (path for path in self.disk if self.disk[path] == picture):
                save_shot(path, picture, tag)

    def copy(self):
        old, new = self.pick(self.disk), self.pick(PLACES)
        if old != new:
            new.parent.mkdir(exist_ok=True)
            shutil.copyfile(old, new)
            self.disk[new] = self.disk[old]
            return old

    def move(self):
        if old := self.copy():
            self.delete(old)

    def swap(self):
        first, second = self.pick(self.disk), self.pick(self.disk)
        if first != second:
            first.rename("spare"), second.rename(first), Path("spare").rename(second)
            self.disk[first], self.disk[second] = self.disk[second], self.disk[first]

    def delete(self, path=None):
        (path := path or self.pick(self.disk)).unlink()
        del self.disk[path]

    def unplug(self):
        """And mount the other disk in its place, which may be empty."""
        for folder in (mounted := Path("archive/disk"), other := Path("other")):
            folder.mkdir(exist_ok=True)
        mounted.rename("spare"), other.rename(mounted), Path("spare").rename(other)
        gone = {path: self.disk.pop(path) for path in list(self.disk) if path.parent == mounted}
        self.disk |= self.other_disk
        self.other_disk = gone

    def index(self):
        assert not self.catalogue.index("archive").errors
        self.check()

    def export(self):
        sheet = Path(f"{self.pick('st')}.csv")
        self.index()
        if self.edits(sheet):
            with pytest.raises(InputError, match="that the catalogue lacks"):
                self.catalogue.export(sheet, overwrite=True)
            return
        self.catalogue.export(sheet, overwrite=True)
        for row in read_csv(sheet):
            if Path(row["video"]) in self.disk and self.is_there(row):
                self.pictures[row["file_id"]] = self.disk[Path(row["video"])]
        self.sheets[sheet] = {"base": dict(self.corrections), "typed": {}, "imported": False}

    def is_there(self, row):
        return row["file_id"][1:] == digest([Path(row["video"])])[:16]

    def fork(self):
        if self.sheets and not self.sheets[old := self.pick(self.sheets)]["imported"]:
            new = Path(shutil.copy(old, f"copy{next(self.words)}.csv"))
            self.sheets[new] = deepcopy(self.sheets[old])

    def correct(self):
        rows = read_csv(sheet := self.pick(self.sheets)) if self.sheets else []
        if known := [row for row in rows if row["file_id"] in self.pictures]:
            (row := self.random.choice(known))["caption"] = f"mine {next(self.words)}"
            self.sheets[sheet]["typed"][self.pictures[row["file_id"]]] = row["caption"]
            write_csv(sheet, rows)

    def edits(self, sheet):
        own = self.sheets.get(sheet, {"typed": {}})
        return {
            picture: text
            for picture, text in own["typed"].items()
            if text not in (own["base"].get(picture), self.corrections.get(picture))
        }

    def import_(self):
        if not self.sheets:
            return
        own = self.sheets[sheet := self.pick(self.sheets)]
        edits, own["imported"] = self.edits(sheet), True
        taken = {p: t for p, t in edits.items() if self.corrections.get(p) == own["base"].get(p)}
        if taken == edits:
            assert self.catalogue.import_(sheet) == len(taken)
        else:
            with pytest.raises(InputError, match="meanwhile, which is kept"):
                self.catalogue.import_(sheet)
        self.corrections |= taken
        own["base"] |= {p: t for p, t in own["typed"].items() if self.corrections.get(p) == t}
        self.index()

    def check(self):
        shown, every = (self.catalogue.search("all", limit=999, deleted=d) for d in (False, True))
        present = [
            (self.disk[Path(h.video).relative_to(Path.cwd())], h) for h in shown if not h.is_absent
        ]
        assert sorted(picture for picture, _ in present) == sorted(set(self.disk.values()))
        for picture, hit in present:
            assert (None if hit.drafted_by else hit.caption) == self.corrections.get(picture)
        assert sorted(h.caption for h in every if not h.drafted_by) == sorted(
            self.corrections.values()
        )


@pytest.mark.parametrize("seed", range(20))
def test_no_correction_is_ever_lost_or_put_on_another_picture(album, seed):
    history = History(album, seed)
    for _ in range(80):
        getattr(history, history.random.choice(STEPS.split()) if history.disk else "add")()
    history.index()

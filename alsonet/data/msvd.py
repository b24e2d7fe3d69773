"""MSVD: the `sents_*` files, Microsoft's CSV or `AllVideoDescriptions.txt`, and the name maps."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import read_text
from alsonet.data.clip_names import NUMBERED_ID, clip_name
from alsonet.data.clips import SPLITS, Annotations, Clip, Split
from alsonet.data.columns import plain_name
from alsonet.data.folders import files_named, only_one
from alsonet.data.own_captions import captions_by_clip
from alsonet.data.spreadsheets import DAMAGED_ID, Rows, header_number, read_rows
from alsonet.data.tables import MAX_TEXT_LENGTH, Pair, clean_text, read_pairs

MSVD_URL = "https://www.cs.utexas.edu/users/ml/clamp/videoDescription"
DESCRIPTIONS = "AllVideoDescriptions.txt"
CORPUS_COLUMNS = ("videoid", "start", "end", "description")
CLIP_NAME = re.compile(r"[\w-]{11}_\d+_\d+")
DESCRIPTION = re.compile(rf"(?P<name>{CLIP_NAME.pattern})(\.avi)?[ ,;|\"]+(?P<text>\W*\w.*)")
# The standard split cuts the sorted names of all 1,970 clips after 1,200 and 1,300. Cutting at
# these two names gives the same split whichever clips are missing.
FIRST_VAL, FIRST_TEST = "bQJQGoJF7_k_162_169", "eyhzdC936uk_15_27"


def read_msvd(folder: Path) -> Annotations | None:
    """None if the folder holds no form of MSVD's captions."""
    if files_named(folder, "sents_*.txt"):
        return _read_sents(folder)
    if path := only_one(files_named(folder, DESCRIPTIONS)):
        return _read_descriptions(path)
    if path := only_one(files_named(folder, "*video*corpus*.csv")):
        return _in_standard_split(path, corpus_pairs(read_rows(path, is_corpus_header), path))
    return None


def standard_split(name: str) -> Split:
    return "train" if name < FIRST_VAL else "val" if name < FIRST_TEST else "test"


def is_corpus_header(cells: list[str]) -> bool:
    return set(map(plain_name, cells)).issuperset(CORPUS_COLUMNS)


def corpus_pairs(rows: Rows, path: Path) -> list[Pair]:
    """The English rows of Microsoft's CSV."""
    top = header_number(rows, is_corpus_header)
    if top is None:
        raise InputError(f"{path}: has no header with VideoID, Start, End and Description")
    header, pairs = list(map(plain_name, rows[top])), []
    for number, cells in ((number, cells) for number, cells in rows.items() if number > top):
        if len(cells) > len(header):
            raise InputError(f"{path}: row {number} has {len(cells)} columns, not {len(header)}")
        row = dict(zip(header, cells, strict=False))
        video, start, end, text = (clean_text(row.get(column, "")) for column in CORPUS_COLUMNS)
        if text and row.get("language", "English").lower() == "english":
            if DAMAGED_ID.fullmatch(video):
                raise InputError(
                    f"{path}: row {number}: a spreadsheet has replaced the id by {video}"
                )
            pairs.append(Pair(f"row {number}", f"{video}_{start}_{end}", text))
    if not pairs:
        raise InputError(f"{path}: holds no English captions")
    return pairs


def read_name_map(folder: Path) -> dict[str, str]:
    """`vid1` or `video0` -> video name, from every map in the folder."""
    names: dict[str, str] = {}
    for path in files_named(folder, "*mapping*.txt"):
        for place, name, key, *_ in read_pairs(path):
            if not NUMBERED_ID.fullmatch(key):
                name, key = key, name
            if not NUMBERED_ID.fullmatch(key):
                raise InputError(f"{path}: {place} is not a video name and an id such as vid1")
            if DAMAGED_ID.fullmatch(name):
                raise InputError(f"{path}: {place}: a spreadsheet has replaced the name by {name}")
            if names.setdefault(clip_name(key), clip_name(name)) != clip_name(name):
                raise InputError(f"{path}: {place}: {key} already stands for another video")
    return names


def ids_by_name(names: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    ids: dict[str, tuple[str, ...]] = {}
    for key, name in names.items():
        ids[name] = (*ids.get(name, ()), key)
    return ids


def _read_sents(folder: Path) -> Annotations:
    """Without a name map, the ids are the videos' names."""
    names = read_name_map(folder)
    ids = ids_by_name(names)
    clips: dict[str, Clip] = {}
    for split in SPLITS:
        path = only_one(files_named(folder, f"sents_{split}*.txt"))
        if path is None:
            raise InputError(f"{folder}: has no captions file sents_{split}_lc_nopunc.txt")
        pairs = read_pairs(path)
        for pair in pairs if names else ():
            if (key := clip_name(pair.key)) not in names and key not in ids:
                raise InputError(f"{path}: {pair.place}: id '{key}' is not in a name map")
        for key, captions in captions_by_clip(pairs).items():
            name = names.get(key, key)
            if name in clips:
                raise InputError(f"{path}: clip {key} is already in the {clips[name].split} split")
            clips[name] = Clip(name, split, tuple(captions), ids.get(name, ()))
    return Annotations("msvd", list(clips.values()), name_map=names)


def _read_descriptions(path: Path) -> Annotations:
    """It is a crowd's typing, so a few odd lines cost only themselves."""
    pairs, odd = [], []
    for number, line in enumerate(map(clean_text, read_text(path, "ignore").splitlines()), 1):
        if (match := DESCRIPTION.fullmatch(line.strip('"'))) and len(line) <= MAX_TEXT_LENGTH:
            pairs.append(Pair(f"line {number}", match["name"], match["text"]))
        elif line and not line.startswith("#"):
            odd.append(f"line {number} is not <YouTube id>_<start>_<end> and a caption")
    if len(odd) >= len(pairs):
        raise InputError(f"{path}: {odd[0] if odd else 'holds no captions'}")
    annotations = _in_standard_split(path, pairs)
    if odd:
        annotations.notes.append(f"{path}: skipped {len(odd)} line(s); {odd[0]}")
    return annotations


def _in_standard_split(path: Path, pairs: Iterable[Pair]) -> Annotations:
    pairs = list(pairs)
    for pair in pairs:
        if not CLIP_NAME.fullmatch(clip_name(pair.key)):
            raise InputError(
                f"{path}: {pair.place}: '{pair.key}' is not <YouTube id>_<start>_<end>"
            )
    names, captions = read_name_map(path.parent), captions_by_clip(pairs)
    ids, notes = ids_by_name(names), []
    if ids and (strangers := captions.keys() - ids.keys()):  # the CSV names clips that are gone
        notes.append(f"{path}: skipped {len(strangers)} clips that the name map lacks")
    clips = [
        Clip(name, standard_split(name), tuple(captions[name]), ids.get(name, ()))
        for name in sorted(captions)
        if name in ids or not ids
    ]
    return Annotations("msvd", clips, notes, names)

"""A user's own caption sheet: a video and a caption a row, and perhaps a split."""

from collections.abc import Iterable
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations, Clip, Split
from alsonet.datasets.names import clip_name
from alsonet.datasets.settings import Columns
from alsonet.datasets.splits import SPLIT_WORDS, hashed_split
from alsonet.datasets.tables import Pair, read_sheet

SHEET_NAMES = tuple(f"captions.{suffix}" for suffix in ("csv", "tsv", "xlsx", "json", "jsonl"))


def read_own(path: Path, columns: Columns) -> Annotations:
    pairs = read_sheet(path, columns, needs_header=True)
    captions = captions_by_clip(pair for pair in pairs if pair.text)
    if not captions:
        raise InputError(f"{path}: its caption column is empty")
    given = given_splits(pairs, path)
    splits = {name: given.get(name) or hashed_split(name) for name in captions}

    notes = []
    if blank := [pair.place for pair in pairs if not pair.text]:
        notes.append(f"{path}: skipped {len(blank)} row(s) with no caption, such as {blank[0]}")
    if count := len(captions.keys() - given.keys()):
        notes.append(f"{path}: {count} clips have no split, and are split 80/10/10 by their names")
    if given and "val" not in given.values():
        moved = [n for n in captions if given.get(n) == "train" and hashed_split(n) == "val"]
        splits |= dict.fromkeys(moved, "val")
        notes.append(f"{path}: no clip is marked val, so {len(moved)} train clips serve as val")
    # In order of name, so that sorting the sheet does not change the corpus.
    clips = [Clip(name, splits[name], tuple(captions[name])) for name in sorted(captions)]
    return Annotations("own", clips, notes)


def captions_by_clip(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    captions: dict[str, list[str]] = {}
    for pair in pairs:
        captions.setdefault(clip_name(pair.key), []).append(pair.text)
    return captions


def given_splits(pairs: list[Pair], path: Path) -> dict[str, Split]:
    first: dict[str, tuple[Split, str]] = {}
    for place, key, _, word in (pair for pair in pairs if pair.split):
        split = SPLIT_WORDS.get(word.lower())
        if split is None:
            raise InputError(f"{path}: {place}: the split '{word}' is not train, val or test")
        earlier, where = first.setdefault(clip_name(key), (split, place))
        if earlier != split:
            raise InputError(
                f"{path}: {place}: clip {key} is in {split} here, but in {earlier} in {where}"
            )
    return {name: split for name, (split, _) in first.items()}

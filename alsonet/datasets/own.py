"""A user's own caption sheet: a video and a caption a row, and perhaps a split."""

from collections.abc import Iterable
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations, Clip, Split
from alsonet.datasets.language import looks_english
from alsonet.datasets.names import clip_name, path_parts
from alsonet.datasets.namesakes import names_apart
from alsonet.datasets.settings import Columns
from alsonet.datasets.splits import SPLIT_WORDS, hashed_split
from alsonet.datasets.tables import Pair, read_sheet

SHEET_NAMES = tuple(f"captions.{suffix}" for suffix in ("csv", "tsv", "xlsx", "json", "jsonl"))


def read_own(path: Path, columns: Columns) -> Annotations:
    notes: list[str] = []
    pairs = read_sheet(path, columns, needs_header=True, on_note=notes.append)
    captions = captions_by_clip(pairs)
    if not captions:
        raise InputError(f"{path}: its caption column is empty")
    given = given_splits(pairs, path)
    ids: dict[str, list[str]] = {}
    for key, name in names_apart(pair.key for pair in pairs).items():
        ids.setdefault(name, []).append(key)
    # By the bare name, so that a clip stays in its split when it gets a namesake.
    hashed = {name: hashed_split(clip_name(ids[name][0])) for name in captions}
    splits = {name: given.get(name) or hashed[name] for name in captions}

    if not looks_english([pair.text for pair in pairs]):
        notes.append(f"{path}: the captions must be English, and these do not look like it")
    if blank := [pair.place for pair in pairs if not pair.text]:
        notes.append(f"{path}: skipped {len(blank)} row(s) with no caption, such as {blank[0]}")
    if count := len(captions.keys() - given.keys()):
        notes.append(f"{path}: {count} clips have no split, and are split 80/10/10 by their names")
    if given and "val" not in given.values():
        moved = [n for n in captions if given.get(n) == "train" and hashed[n] == "val"]
        splits |= dict.fromkeys(moved, "val")
        notes.append(f"{path}: no clip is marked val, so {len(moved)} train clips serve as val")
    # In order of name, so that sorting the sheet does not change the corpus.
    clips = [
        Clip(name, splits[name], tuple(captions[name]), ids=tuple(ids[name]))
        for name in sorted(captions)
    ]
    return Annotations("own", clips, notes)


def captions_by_clip(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    """Of the clips that have any."""
    pairs = list(pairs)
    names = names_apart(pair.key for pair in pairs)
    captions: dict[str, list[str]] = {}
    for pair in (pair for pair in pairs if pair.text):
        captions.setdefault(names[pair.key], []).append(pair.text)
    return captions


def given_splits(pairs: list[Pair], path: Path) -> dict[str, Split]:
    first: dict[str, tuple[Split, str, str]] = {}
    names = names_apart(pair.key for pair in pairs)
    for place, key, _, word in (pair for pair in pairs if pair.split):
        split = SPLIT_WORDS.get(word.lower())
        if split is None:
            raise InputError(f"{path}: {place}: the split '{word}' is not train, val or test")
        earlier, where, other = first.setdefault(names[key], (split, place, key))
        if earlier != split:
            hint = "; if they are two videos, write both paths from videos/ on"
            raise InputError(
                f"{path}: {place}: clip {key} is in {split} here, but in {earlier} in {where}"
                + (hint if path_parts(key) != path_parts(other) else "")
            )
    return {name: split for name, (split, *_) in first.items()}

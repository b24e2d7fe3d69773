"""MSVD's `sents_{train,val,test}_lc_nopunc.txt`, with the map from `vidN` to video names."""

from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.clip import SPLITS, Clip
from alsonet.datasets.names import NUMBERED_ID, clip_name
from alsonet.datasets.tables import read_pairs

NAME_MAP = "youtube_mapping.txt"


def read_msvd(folder: Path) -> list[Clip]:
    """Every annotated clip. Without a name map, the ids are the videos' names."""
    names = read_name_map(folder)
    clips: dict[str, Clip] = {}
    for split in SPLITS:
        path = _find(folder, f"sents_{split}*.txt")
        if path is None:
            raise InputError(f"{folder}: has no captions file sents_{split}_lc_nopunc.txt")
        for key, captions in read_captions(path, names).items():
            name = names.get(key, key)
            if name in clips:
                raise InputError(f"{path}: clip {key} is already in the {clips[name].split} split")
            clips[name] = Clip(name, split, tuple(captions), (key,) if key != name else ())
    return list(clips.values())


def read_captions(path: Path, names: dict[str, str] | None = None) -> dict[str, list[str]]:
    """Each id's captions. Repeats are kept, because CIDEr counts them."""
    known = {*names, *names.values()} if names else None
    captions: dict[str, list[str]] = {}
    for line, key, text in read_pairs(path):
        key = clip_name(key)
        if known is not None and key not in known:
            raise InputError(f"{path}: line {line}: id '{key}' is not in {NAME_MAP}")
        captions.setdefault(key, []).append(text)
    return captions


def read_name_map(folder: Path) -> dict[str, str]:
    """`vidN` -> video name; empty if the folder has no map."""
    path = _find(folder, NAME_MAP)
    if path is None:
        return {}
    names: dict[str, str] = {}
    for line, name, key in read_pairs(path):
        if not NUMBERED_ID.fullmatch(key):
            name, key = key, name
        if not NUMBERED_ID.fullmatch(key):
            raise InputError(f"{path}: line {line} is not a video name and an id such as vid1")
        if name.startswith("#"):
            raise InputError(f"{path}: line {line}: a spreadsheet has replaced a name by {name}")
        if names.setdefault(clip_name(key), clip_name(name)) != clip_name(name):
            raise InputError(f"{path}: line {line}: {key} already stands for another video")
    return names


def _find(folder: Path, pattern: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if Path(path.name.lower()).match(pattern))
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None

"""Collections of sentences with no video, under `sentences/`: read them, and choose among them."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError
from alsonet.data.annotations import NoCaptions, read_annotations
from alsonet.data.clips import Annotations, Clip
from alsonet.data.columns import USUAL_COLUMNS, Columns
from alsonet.data.folders import files_named, files_under
from alsonet.data.json_files import Document, laid_out_as, read_documents
from alsonet.data.msvd import DESCRIPTIONS, read_msvd
from alsonet.data.own_captions import read_own
from alsonet.data.published import is_vatex, published_annotations
from alsonet.data.sampling import evenly_spaced, most_varied
from alsonet.data.sentences import FEWEST, SENTENCES, read_sentences
from alsonet.data.tables import clean_text
from alsonet.data.tagging import tag
from alsonet.data.tokens import first_clause, tokenise

COCO, MSVD, VATEX = "COCO", "MSVD", "VATEX"
POINTER = ".sentences"  # a file that holds the path of the collections' folder
MSVD_FILES = ("sents_*.txt", DESCRIPTIONS, "*video*corpus*.csv", "*mapping*.txt")

MAX_CLIPS, MAX_CAPTIONS = 9_000, 20  # of all collections together, and of one clip
VATEX_CAPTIONS = 5  # of a clip's 10, so that the model is as large as the one that was measured
POOL = 4  # times its room: the clips of a collection among which the most varied are sought
VAL_SHARE, VAL_CLIPS = 0.1, 100  # at most, where the collections are all that there is


def read_dataset(folder: Path, columns: Columns) -> Annotations:
    """Its own clips; or, if it has none, those of its collections."""
    try:
        return read_annotations(folder, columns)
    except NoCaptions:
        if not (clips := chosen_clips(folder)):
            raise
    if len(clips) < FEWEST:
        raise InputError(
            f"{folder}: has {len(clips)} clips' sentences, but training needs {FEWEST}"
        )
    val = set(evenly_spaced(range(len(clips)), min(VAL_CLIPS, int(VAL_SHARE * len(clips)))))
    return Annotations(
        SENTENCES, [replace(c, split="val") if n in val else c for n, c in enumerate(clips)]
    )


def chosen_clips(dataset: Path) -> list[Clip]:
    """None, if it has no collections."""
    if (folder := collections_folder(dataset)) is None:
        return []
    stamps = tuple((file, file.stat().st_ctime_ns) for file in files_under(folder))
    return list(_chosen(folder.resolve(), stamps))


@lru_cache(maxsize=1)
def _chosen(folder: Path, _stamps: object) -> Sequence[Clip]:
    """The collections share the room evenly, and a small one leaves its rest to the others."""
    worded = (clip for clip in read_collections(folder) if any(map(tokenise, clip.captions)))
    collections = sorted((list(own) for _, own in groupby(worded, lambda c: c.source)), key=len)
    chosen: list[Clip] = []
    for number, clips in enumerate(collections):
        room = (MAX_CLIPS - len(chosen)) // (len(collections) - number)
        most = VATEX_CAPTIONS if (is_vatex := clips[0].source == VATEX) else MAX_CAPTIONS
        pool = evenly_spaced(clips, POOL * room)
        pool = [replace(c, captions=tuple(evenly_spaced(c.captions, most))) for c in pool]
        kept = (pool[place] for place in most_varied([clip.captions for clip in pool], room))
        chosen += _shortened(list(kept)) if is_vatex else kept
    return chosen


def _shortened(clips: Sequence[Clip]) -> list[Clip]:
    """VATEX's sentences are long, and their later details seldom hold for another clip."""
    captions = [list(filter(None, map(tokenise, clip.captions))) for clip in clips]
    tags = tag(words for own in captions for words in own)
    return [
        replace(clip, captions=tuple(" ".join(first_clause(w, tags[w].classes)) for w in own))
        for clip, own in zip(clips, captions, strict=True)
    ]


def collections_folder(dataset: Path) -> Path | None:
    if (dataset / POINTER).is_file():
        return Path(os.fsdecode((dataset / POINTER).read_bytes()))
    return next((each for each in files_named(dataset, SENTENCES) if each.is_dir()), None)


def point_to_collections(dataset: Path, folder: Path) -> None:
    """In place of a symbolic link, which Windows refuses."""
    dataset.mkdir(exist_ok=True)
    (dataset / POINTER).write_bytes(os.fsencode(folder))


def read_collections(folder: Path) -> list[Clip]:
    """Each file or subfolder is one. Of a published dataset, only the training clips count."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found: dict[str, dict[str, Clip]] = {}
    msvd = files_named(folder, *MSVD_FILES)
    others = (path for path in files_named(folder, "*") if path not in msvd)
    for path in [*[folder] * bool(msvd), *others]:
        source, clips = read_collection(path)
        found.setdefault(source, {}).update({c.name: c for c in clips if c.split == "train"})
    counts = Counter(name for own in found.values() for name in own)
    clips = [
        replace(clip, name=name if counts[name] == 1 else f"{source}/{name}", source=source)
        for source, own in sorted(found.items())
        for name, clip in own.items()
    ]
    if not clips:
        raise InputError(f"{folder}: holds no sentences that may be trained on")
    return clips


def read_collection(path: Path) -> tuple[str, Sequence[Clip]]:
    """The collection's name, and its clips."""
    suffix = path.suffix.lower()
    if path.is_dir():
        if msvd := read_msvd(path):
            return MSVD, msvd.clips
        return path.name, read_collections(path)
    if suffix == ".txt":
        return path.stem, [replace(clip, split="train") for clip in read_sentences(path).clips]
    if suffix in (".zip", ".json"):
        # COCO's archive also holds 800 MB of outlines.
        documents = read_documents(path, "captions_*") or read_documents(path)
        if coco := [each for each in documents if _is_coco(each.content)]:
            return COCO, _coco_clips(max(coco, key=lambda each: "train" in each.path.name))
        if published := published_annotations(documents):
            return VATEX if is_vatex(documents[0].content) else path.stem, published.clips
    if suffix not in (".csv", ".tsv", ".xlsx", ".json", ".jsonl"):
        raise InputError(f"{path}: neither a list of sentences, a sheet, nor a known dataset")
    sheet = read_own(path, USUAL_COLUMNS)
    return path.stem, [
        replace(c, split="train") if c.name in sheet.movable else c for c in sheet.clips
    ]


def _is_coco(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"images", "annotations"}


def _coco_clips(document: Document) -> list[Clip]:
    captions: dict[str, list[str]] = {}
    with laid_out_as("COCO", document.path):
        for each in document.content["annotations"]:
            captions.setdefault(str(each["image_id"]), []).append(clean_text(each["caption"]))
    return [Clip(name, "train", tuple(own)) for name, own in sorted(captions.items())]

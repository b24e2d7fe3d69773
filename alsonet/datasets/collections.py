"""Collections of sentences with no video, which lie in a dataset's folder `sentences/`."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Clip
from alsonet.datasets.clip_sets import is_vatex
from alsonet.datasets.columns import USUAL_COLUMNS
from alsonet.datasets.documents import Document, laid_out_as, read_documents
from alsonet.datasets.msvd import DESCRIPTIONS, read_msvd
from alsonet.datasets.names import files_named
from alsonet.datasets.own import read_own
from alsonet.datasets.published import published_annotations
from alsonet.datasets.sentences import SENTENCES, read_sentences
from alsonet.datasets.tables import clean_text

COCO, MSVD, VATEX = "COCO", "MSVD", "VATEX"
POINTER = ".sentences"  # a file that holds the path of the collections' folder
MSVD_FILES = ("sents_*.txt", DESCRIPTIONS, "*video*corpus*.csv", "*mapping*.txt")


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

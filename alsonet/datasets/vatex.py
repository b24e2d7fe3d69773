"""VATEX: a JSON list for each split, which only the file's name tells."""

from collections.abc import Sequence
from typing import Any

from alsonet.datasets.clip import Annotations, Clip, merge_clips
from alsonet.datasets.documents import Document, laid_out_as
from alsonet.datasets.splits import split_in_name
from alsonet.datasets.tables import clean_text


def is_vatex(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "videoID" in first and "caption" not in first


def read_vatex(documents: Sequence[Document]) -> Annotations:
    """A clip's name keeps its times, because one YouTube video may give several clips."""
    files, notes = [], []
    for path, content in documents:
        split = split_in_name(path)
        with laid_out_as("VATEX", path):
            clips = [
                Clip(entry["videoID"].strip(), split or "train", tuple(map(clean_text, captions)))
                for entry in content
                if (captions := _listed(entry.get("enCap")))
            ]
        if not clips:
            notes.append(f"{path}: skipped, it has no English captions")
        elif split is None:
            notes.append(f"{path}: its name gives no split, so its {len(clips)} clips are train")
        files.append((path, clips))
    return Annotations("vatex", merge_clips(files), notes)


def _listed(captions: Any) -> list[str]:
    return [captions] if isinstance(captions, str) else list(captions or [])

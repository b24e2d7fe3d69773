"""Published sets of short clips in JSON: MSR-VTT's `*_videodatainfo.json`, and VATEX's lists."""

import re
from collections.abc import Sequence
from typing import Any

from alsonet.datasets.clip import Annotations, Clip, Split, merge_clips
from alsonet.datasets.documents import Document, laid_out_as
from alsonet.datasets.splits import SPLIT_WORDS, split_in_name
from alsonet.datasets.tables import clean_text

FIRST_VAL, FIRST_TEST = 6513, 7010
MAX_CATEGORIES = 1000


def is_msrvtt(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"videos", "sentences"}


def read_msrvtt(documents: Sequence[Document]) -> Annotations:
    return Annotations("msrvtt", merge_clips((each.path, _clips(each)) for each in documents))


def _clips(document: Document) -> list[Clip]:
    with laid_out_as("MSR-VTT", document.path):
        captions: dict[str, list[str]] = {}
        for sentence in document.content["sentences"]:
            captions.setdefault(sentence["video_id"], []).append(clean_text(sentence["caption"]))
        videos = {video["video_id"]: video for video in document.content["videos"]}
        numbers = {name: int(name[5:]) for name in videos if re.fullmatch(r"video\d+", name)}
        # Merged copies relabel clips for retrieval, which puts 1,990 test clips into training.
        by_number = max(numbers.values(), default=0) >= FIRST_VAL
        return [
            Clip(
                name,
                _standard_split(numbers[name])
                if by_number or "split" not in video
                else SPLIT_WORDS[video["split"].lower()],
                tuple(captions[name]),
                aliases=(str(numbers[name]),) if name in numbers else (),
                category=_category(video.get("category")),
            )
            for name, video in videos.items()
            if name in captions
        ]


def _standard_split(number: int) -> Split:
    return "train" if number < FIRST_VAL else "val" if number < FIRST_TEST else "test"


def _category(value: Any) -> int | None:
    if value is not None and not 0 <= int(value) < MAX_CATEGORIES:
        raise ValueError(f"the category {value} is not between 0 and {MAX_CATEGORIES - 1}")
    return None if value is None else int(value)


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

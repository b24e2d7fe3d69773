"""MSR-VTT's `*_videodatainfo.json`."""

import re
from collections.abc import Sequence
from typing import Any

from alsonet.datasets.clip import Annotations, Clip, Split, merge_clips
from alsonet.datasets.documents import Document, laid_out_as
from alsonet.datasets.splits import SPLIT_WORDS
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

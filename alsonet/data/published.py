"""The published datasets that come as JSON: MSR-VTT, VATEX, ActivityNet Captions and YouCookII."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from alsonet.common.errors import InputError
from alsonet.data.clips import (
    SPLIT_WORDS,
    Annotations,
    Clip,
    Event,
    Split,
    merge_clips,
    split_in_name,
)
from alsonet.data.folders import only_one
from alsonet.data.json_files import Document, laid_out_as
from alsonet.data.tables import clean_text

FIRST_VAL, FIRST_TEST = 6513, 7010  # the numbers at which MSR-VTT's splits begin
MAX_CATEGORIES = 1000
YOUTUBE_ID_LENGTH = 11


def published_annotations(documents: Sequence[Document]) -> Annotations | None:
    """What the documents in a published dataset's layout hold; None if there are none."""
    formats = [(is_msrvtt, read_msrvtt), (is_vatex, read_vatex), (is_long_videos, read_long_videos)]
    groups = [
        (read, matching)
        for recognises, read in formats
        if (matching := [each for each in documents if recognises(each.content)])
    ]
    if not groups:
        return None
    only_one([matching[0].path for _, matching in groups])
    read, matching = groups[0]
    return read(matching)


def is_msrvtt(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"videos", "sentences"}


def read_msrvtt(documents: Sequence[Document]) -> Annotations:
    return Annotations(
        "msrvtt", merge_clips((each.path, _msrvtt_clips(each)) for each in documents)
    )


def _msrvtt_clips(document: Document) -> list[Clip]:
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
                _msrvtt_split(numbers[name])
                if by_number or "split" not in video
                else SPLIT_WORDS[video["split"].lower()],
                tuple(captions[name]),
                aliases=(str(numbers[name]),) if name in numbers else (),
                category=_category(video.get("category")),
            )
            for name, video in videos.items()
            if name in captions
        ]


def _msrvtt_split(number: int) -> Split:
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


class Paragraph(NamedTuple):
    path: Path
    video: str
    split: Split
    events: tuple[Event, ...]
    duration: float


def is_long_videos(content: Any) -> bool:
    if not isinstance(content, dict):
        return False
    first = next(iter(content.values()), None)
    return "database" in content or (isinstance(first, dict) and "timestamps" in first)


def read_long_videos(documents: Sequence[Document]) -> Annotations:
    first, documents = documents[0], [d for d in documents if not _lacks_sentences(d.content)]
    if not documents:
        raise InputError(
            f"{first.path}: has segments but no sentences, as ActivityNet's list of activities"
            " does; the captions are in ActivityNet Captions' train.json and val_1.json"
        )
    if databases := [each for each in documents if "database" in each.content]:
        # It holds the ActivityNet-shaped copies' videos too.
        paragraphs = [paragraph for each in databases for paragraph in _from_database(each)]
        return Annotations("youcook2", _event_clips(paragraphs, prefix=""))
    if all(each.path.name.lower().startswith(("yc2", "youcook")) for each in documents):
        return Annotations("youcook2", _event_clips(_from_timestamps(documents), prefix=""))

    notes = []
    if any("entities" in each.path.name.lower() for each in documents):
        # ae-val and ae-test are the two halves of val_1.json and val_2.json.
        documents = [d for d in documents if not d.path.name.lower().startswith("val_")]
    elif len(documents) > 1:
        folder = documents[0].path.parent
        notes.append(f"{folder}: the paper's val and test need the anet_entities_*.json files")
    return Annotations("activitynet", _event_clips(_from_timestamps(documents), prefix="v_"), notes)


def _lacks_sentences(content: Any) -> bool:
    try:
        segments = [each for video in content["database"].values() for each in video["annotations"]]
        return not any("sentence" in segment for segment in segments)
    except (AttributeError, KeyError, TypeError):  # another layout, which its reader judges
        return False


def bare_id(name: str) -> str:
    """Without `recipe/` or `v_`. A YouTube id may itself begin with `v_`."""
    name = name.rpartition("/")[2]
    return name.removeprefix("v_") if len(name) != YOUTUBE_ID_LENGTH else name


def _from_database(document: Document) -> list[Paragraph]:
    with laid_out_as("YouCookII", document.path):
        return [
            Paragraph(
                document.path,
                bare_id(name),
                SPLIT_WORDS[video["subset"].lower()],
                _events(
                    (each["segment"], each.get("sentence", "")) for each in video["annotations"]
                ),
                _seconds(video.get("duration", 0)),
            )
            for name, video in document.content["database"].items()
        ]


def _from_timestamps(documents: Sequence[Document]) -> Iterator[Paragraph]:
    for path, content in documents:
        split = split_in_name(path)
        if split is None:
            raise InputError(f"{path}: its name must hold one of train, val and test")
        with laid_out_as("ActivityNet", path):
            for name, video in content.items():
                events = _events(zip(video["timestamps"], video["sentences"], strict=True))
                yield Paragraph(
                    path, bare_id(name), split, events, _seconds(video.get("duration", 0))
                )


def _events(described: Iterable[tuple[Any, str]]) -> tuple[Event, ...]:
    events = (
        Event(_seconds(start), _seconds(end), clean_text(text), number)
        for number, ((start, end), text) in enumerate(described)
    )
    return tuple(event for event in events if event.sentence)


def _seconds(value: Any) -> float:
    if not math.isfinite(seconds := float(value)):
        raise ValueError(f"{value} is not a time")
    return seconds


def _event_clips(paragraphs: Iterable[Paragraph], prefix: str) -> list[Clip]:
    splits: dict[str, Split] = {}
    found: dict[str, list[tuple[Event, ...]]] = {}
    durations: dict[str, float] = {}
    for path, video, split, events, duration in (each for each in paragraphs if each.events):
        durations.setdefault(video, duration)
        if splits.setdefault(video, split) != split:
            raise InputError(f"{path}: clip {video} is already in the {splits[video]} split")
        if events not in found.setdefault(video, []):  # a copy of a file counts once
            found[video].append(events)
    return [
        Clip(
            prefix + video,
            splits[video],
            tuple(event.sentence for events in described for event in events),
            aliases=(video if prefix else f"v_{video}",),
            paragraphs=tuple(described),
            duration=durations[video] or None,
        )
        for video, described in found.items()
    ]

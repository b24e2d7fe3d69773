"""ActivityNet Captions and YouCookII: long videos, with a sentence for each event."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations, Clip, Event, Split
from alsonet.datasets.documents import Document, laid_out_as
from alsonet.datasets.splits import SPLIT_WORDS, split_in_name
from alsonet.datasets.tables import clean_text

YOUTUBE_ID_LENGTH = 11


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
        return Annotations("youcook2", _clips(paragraphs, prefix=""))
    if all(each.path.name.lower().startswith(("yc2", "youcook")) for each in documents):
        return Annotations("youcook2", _clips(_from_timestamps(documents), prefix=""))

    notes = []
    if any("entities" in each.path.name.lower() for each in documents):
        # ae-val and ae-test are the two halves of val_1.json and val_2.json.
        documents = [d for d in documents if not d.path.name.lower().startswith("val_")]
    elif len(documents) > 1:
        folder = documents[0].path.parent
        notes.append(f"{folder}: the paper's val and test need the anet_entities_*.json files")
    return Annotations("activitynet", _clips(_from_timestamps(documents), prefix="v_"), notes)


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


def _clips(paragraphs: Iterable[Paragraph], prefix: str) -> list[Clip]:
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

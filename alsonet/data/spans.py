"""The times of a caption that describes a part of a video."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.data.namesakes import names_apart
from alsonet.data.sources import dataset_sources
from alsonet.data.spreadsheets import UNSEEN_SECONDS
from alsonet.data.tables import TIME, OnNote, Pair
from alsonet.video.files import Timeline, read_footage

# What a spreadsheet makes of a typed 1:15, which it takes for hours and minutes.
WHOLE_MINUTES = re.compile(rf"(\d{{1,3}}:[0-5]\d)(:00|{UNSEEN_SECONDS})")
WITH_SECONDS = re.compile(r"\d+:\d+:(?!00)\d\d")


def span_of(pair: Pair, path: Path, may_be_empty: bool = False) -> tuple[float, float] | None:
    """In seconds. None if both its times are empty, which stands for the whole video."""
    if not (pair.start or pair.end):
        return None
    start, end = (_seconds(text, f"{path}: {pair.place}") for text in (pair.start, pair.end))
    if end < start or (end == start and not may_be_empty):
        raise InputError(f"{path}: {pair.place}: ends at {pair.end}, not after {pair.start}")
    return start, end


def _seconds(text: str, where: str) -> float:
    if not (match := TIME.fullmatch(text)):
        raise InputError(f"{where}: {text[:30]!r} is not a time such as 75.5 or 1:15.5")
    hours, minutes, seconds = match.groups("0")
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")), 3)


def timeline_of(video: Path | None) -> Timeline | None:
    """None if it cannot be read, which extraction reports."""
    with suppress(OSError, InputError):
        return _timeline(video, video.stat().st_ctime_ns) if video else None
    return None


@lru_cache(maxsize=2**16)
def _timeline(video: Path, _changed: int) -> Timeline:
    return read_footage(video).timeline


def with_times_as_meant(
    pairs: Sequence[Pair], path: Path, dataset: Path, on_note: OnNote
) -> list[Pair]:
    """A spreadsheet stores a typed 0:05 as five minutes. The video's length may show that."""
    names = names_apart(pair.key for pair in pairs)
    by_video: dict[str, list[Pair]] = {}
    for pair in (pair for pair in pairs if pair.start or pair.end):
        by_video.setdefault(names[pair.key], []).append(pair)
    doubtful = [
        Clip(name, "train", (), ids=tuple({pair.key: None for pair in own}))
        for name, own in by_video.items()
        if any(map(WHOLE_MINUTES.fullmatch, _times(own)))
        if not any(map(WITH_SECONDS.fullmatch, _times(own)))
    ]
    videos, typed = dataset_sources(dataset, doubtful) if doubtful else {}, set()
    for name in (clip.name for clip in doubtful):
        if _are_minutes(by_video[name], path, timeline_of(videos.get(name))):
            typed.add(name)
    if typed:
        on_note(
            f"{path}: times such as 0:05:00 are read as a typed 0:05, which is five seconds, for"
            f" {len(typed)} video(s) that are too short for hours and minutes, such as {min(typed)}"
        )
    return [_read_as(pair, minutes=names[pair.key] in typed) for pair in pairs]


def _times(pairs: Iterable[Pair]) -> list[str]:
    return [time for pair in pairs for time in (pair.start, pair.end)]


def _read_as(pair: Pair, minutes: bool) -> Pair:
    start, end = (
        match[1] + ("" if minutes else ":00") if (match := WHOLE_MINUTES.fullmatch(time)) else time
        for time in _times([pair])
    )
    return pair._replace(start=start, end=end)


def _are_minutes(pairs: Sequence[Pair], path: Path, timeline: Timeline | None) -> bool:
    """Whether one video's times are minutes and seconds. If nothing tells, they are as shown."""

    def fit(minutes: bool) -> bool:
        with suppress(InputError):
            spans = (span_of(_read_as(pair, minutes), path) for pair in pairs)
            return all(span and (not timeline or timeline.place(span)) for span in spans)
        return False

    if fit(minutes=True) != fit(minutes=False):
        return fit(minutes=True)
    doubt = "the video's length does not tell whether minutes and seconds were meant"
    if not fit(minutes=True):
        doubt = "some of this video's times do not fit it as minutes and seconds either"
    for pair in pairs:
        for column, time in {"start": pair.start, "end": pair.end}.items():
            if (
                time.endswith(UNSEEN_SECONDS)
                and (shown := time.removesuffix(UNSEEN_SECONDS)) != "0:00"
            ):
                raise InputError(
                    f"{path}: {pair.place}, column {column}: the spreadsheet has stored {shown} as"
                    f" hours and minutes, and {doubt}; type the times in seconds, or in full, as in"
                    " 0:01:15"
                )
    return False

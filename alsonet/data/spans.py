"""The times of a caption that describes a part of a video."""

import re
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.data.clip_names import names_apart
from alsonet.data.spreadsheets import UNSEEN_SECONDS
from alsonet.data.tables import TIME, OnNote, Pair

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


def check_times(pairs: Sequence[Pair], path: Path, on_note: OnNote) -> None:
    """Refuse a time such as 0:05:00, which is also what a spreadsheet makes of a typed 0:05.

    It passes, with a note, if its cell shows seconds and its video has a time such as 0:04:37.
    """
    names = names_apart(pair.key for pair in pairs)
    cells = [
        (names[pair.key], f"{path}: {pair.place}, column {column}", time)
        for pair in pairs
        for column, time in (("start", pair.start), ("end", pair.end))
    ]
    written_in_full = {video for video, _, time in cells if WITH_SECONDS.fullmatch(time)}
    notes = []
    for video, cell, time in cells:
        match = WHOLE_MINUTES.fullmatch(time)
        if not match or not (if_typed := _seconds(match[1], cell)):
            continue
        typed, as_stored = match[1], 60 * if_typed
        doubt = f"{cell}: a spreadsheet may have made {typed}:00 of a typed {typed}"
        if video not in written_in_full or match[2] == UNSEEN_SECONDS:
            raise InputError(
                f"{doubt}; format the column as numbers, and write the seconds: {if_typed:.0f} for"
                f" minutes and seconds, or {as_stored:.0f} for hours and minutes"
            )
        notes.append(
            f"{doubt}; like its video's other times it is read in full, as {as_stored:.0f} seconds"
        )
    if notes:
        on_note(notes[0] + f", and so are {len(notes) - 1} more" * (len(notes) > 1))

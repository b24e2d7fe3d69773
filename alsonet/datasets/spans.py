"""Captions of parts of a video: a sheet's `start` and `end`, and subtitles beside the video."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import read_text
from alsonet.datasets.authorship import VTT_NOTE, Mark, mark_file
from alsonet.datasets.names import SUBTITLE_SUFFIXES, VIDEO_SUFFIXES, files_under, only_one
from alsonet.datasets.tables import MAX_TEXT_LENGTH, TIME, Pair, clean_text, with_author

TWO_TIMES = re.compile(r"\s*\d+:[\d:]+[.,]\d+\W+\d+:\d")
MARKUP = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")
ENGLISH = re.compile(r"\.(en|eng|english)([-_][a-z]+)?$", re.IGNORECASE)  # as in film.en-GB.srt
# People who talk ask, exclaim, and say "I" and "you". A description seldom does.
SPEECH = re.compile(r"^-|[?!]|\b(i|me|my|we|our|you|your|oh|yeah|okay)\b", re.IGNORECASE)
MOST_SPEECH = 0.3  # the share of a description's cues that may look like speech
READING = re.compile(r"^[\W\d]*$|(\d\D+){5}\d|\w ?[:=(] ?-?\d.*\w ?[:=(] ?-?\d")


def span_of(pair: Pair, path: Path) -> tuple[float, float] | None:
    """In seconds. None if both its times are empty, which stands for the whole video."""
    if not (pair.start or pair.end):
        return None
    start, end = (_seconds(text, f"{path}: {pair.place}") for text in (pair.start, pair.end))
    if end <= start:
        raise InputError(f"{path}: {pair.place}: ends at {pair.end}, not after {pair.start}")
    return start, end


def _seconds(text: str, where: str) -> float:
    if not (match := TIME.fullmatch(text)):
        raise InputError(f"{where}: {text[:30]!r} is not a time such as 75.5 or 1:15.5")
    hours, minutes, seconds = match.groups("0")
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")), 3)


def subtitles_under(folder: Path, is_wanted: Callable[[Path], bool]) -> dict[Path, Path]:
    """Each wanted video that has a `.vtt` or `.srt` of its name beside it, and that file."""
    found: dict[tuple[Path, str], list[Path]] = {}
    for path in files_under(folder, SUBTITLE_SUFFIXES):
        found.setdefault((path.parent, ENGLISH.sub("", path.stem)), []).append(path)
    return {
        video: file
        for video in (files_under(folder, VIDEO_SUFFIXES) if found else ())
        if is_wanted(video) and (file := only_one(found.get((video.parent, video.stem), [])))
    }


def read_cues(path: Path, video: str) -> list[Pair]:
    """Of WebVTT or SRT, without their markup."""
    pairs, everything = [], read_text(path).splitlines()
    for number, line in enumerate(everything, 1):
        if TWO_TIMES.match(line) and "-->" not in line:
            raise InputError(f"{path}: line {number}: its two times need --> between them")
    for number, times, lines in _cues(everything):
        if len(text := " ".join(lines)) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{path}: line {number} is over the limit of {MAX_TEXT_LENGTH} characters"
            )
        start, _, rest = times.partition("-->")
        text, end = clean_text(html.unescape(MARKUP.sub("", text))), "".join(rest.split()[:1])
        pairs.append(Pair(f"line {number}", video, text, start=start.strip(), end=end))
        span_of(pairs[-1], path)
    if not any(pair.text for pair in pairs):
        raise InputError(f"{path}: holds no cue with a text")
    pairs = [pair for pair in pairs if pair.text]
    mark = _mark(path, everything)
    return [with_author(pair, mark) for pair in pairs] if mark else pairs


def _mark(path: Path, lines: list[str]) -> Mark | None:
    if note := next((line for line in lines if line.startswith(VTT_NOTE)), None):
        return Mark.parse(note.removeprefix(VTT_NOTE))
    return Mark.parse(read_text(mark_file(path))) if mark_file(path).is_file() else None


def why_no_description(cues: Sequence[Pair]) -> str | None:
    """What subtitles plainly are, if they do not describe the picture."""
    texts = [cue.text for cue in cues]
    if sum(bool(READING.search(text)) for text in texts) > len(texts) / 2:
        return "a camera's readings"
    if sum(bool(SPEECH.search(text)) for text in texts) > MOST_SPEECH * len(texts):
        return "dialogue"
    return None


def _cues(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each one's line number, times and text, which ends at an empty line or the next cue."""
    starts = [number for number, line in enumerate(lines) if "-->" in line]
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        text = [line.strip() for line in lines[start + 1 : following]]
        if "" in text:
            text = text[: text.index("")]
        elif following < len(lines) and text and text[-1].isdigit():
            text.pop()  # the next cue's number
        yield start + 1, lines[start], text

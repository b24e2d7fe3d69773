"""Captions that lie beside a clip: subtitles, read as leniently as players do, or a plain text."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from math import inf
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import read_text
from alsonet.data.authorship import VTT_NOTE, Mark, mark_file
from alsonet.data.clip_names import composed
from alsonet.data.folders import SIDECAR_SUFFIXES, files_named, only_one
from alsonet.data.spans import span_of
from alsonet.data.tables import (
    MAX_TEXT_LENGTH,
    OnNote,
    Pair,
    checked_pairs,
    clean_text,
    with_author,
)
from alsonet.video.files import Timeline, read_footage
from alsonet.video.pictures import is_picture

# As in film.en-GB.srt, or film.eng.sdh.srt.
ENGLISH = re.compile(r"\.(en|eng|english)([-_][a-z]+)?(\.(forced|sdh|cc|default))*$", re.IGNORECASE)

# People who talk ask, exclaim, deny, and say "I" and "you". A description seldom does.
SPEECH = re.compile(
    r"^(-|>>|[A-Z]{2,}[A-Z ]*:|\[.*\]$|\(.*\)$)|[?!♪]"
    r"|\b(?i:i|me|my|we(?! (can )?see)|our|us|you|your|oh|yeah|yes|okay|hey|hello|please|thanks"
    r"|sorry|never|not|going to be|gonna|today|let['\u2019]s|\w+n['\u2019]t)\b"
)
MOST_SPEECH = 0.3  # the share of a description's cues that may look like speech
READING = re.compile(
    r"^[\W\d]*$|(?<!\d)(\d+[^\da-zA-Z]+[a-zA-Z]?){5}\d|\w ?[:=(] ?-?\d.*\w ?[:=(] ?-?\d"
)

# A line that is meant to hold two times, however badly. Editors turn --> into dashes.
TIMES = re.compile(
    r"(?P<start>-?\d[\w:.,]*|\w+:[\w:.,]+)(?:\s*-->\s*|(?<=:\d\d[.,]\d{3})\W*?(?:\W|$))"
    r"(?P<end>\d\S*|\w+:\S+|$)"
)
TAGS = "b|i|u|s|c|v|em|strong|font|span|lang|ruby|rt|p|div"
MARKUP = re.compile(
    rf"</?(?:{TAGS})(?:\.[\w.-]+)?>|<(?:font|span|lang|v|c)[ .][^<>]*>"
    rf"|<[\d:]+\.\d+>|\{{\\[^{{}}]*\}}",
    re.IGNORECASE,
)
LINE_BREAK = re.compile(r"<br ?/?>|\\[Nh]", re.IGNORECASE)
NOT_SHOWN = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")  # how such a block of WebVTT begins
MOMENT = 2.0  # seconds that a cue of no length lasts, unless the next begins sooner


class NoDescription(InputError):
    """The file can be read, but does not say what the picture shows."""


def sidecars_of(clips: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each clip's subtitle files, or else its `.txt`, if it has any."""
    found: dict[Path, list[Path]] = {}
    for folder, own in groupby(sorted(clips, key=lambda clip: clip.parent), lambda c: c.parent):
        by_name: dict[tuple[str, bool], list[Path]] = {}
        for path in files_named(folder, *(f"*{suffix}" for suffix in SIDECAR_SUFFIXES)):
            name = ENGLISH.sub("", composed(path.stem))
            by_name.setdefault((name, path.suffix.lower() != ".txt"), []).append(path)
        for clip in sorted(own, key=is_picture) if by_name else ():  # a video before its poster
            kinds = (False,) if is_picture(clip) else (True, False)
            keys = [(composed(name), timed) for timed in kinds for name in (clip.name, clip.stem)]
            if files := [by_name.pop(key) for key in keys if key in by_name]:
                found[clip] = files[0]
    return found


def read_sidecar(files: Sequence[Path], clip: Path, key: str, on_note: OnNote) -> list[Pair]:
    path = only_one(files)
    assert path is not None
    if path.suffix.lower() == ".txt":
        lines = enumerate(read_text(path).splitlines(), 1)
        pairs = [Pair(f"line {number}", key, line) for number, line in lines if line.strip()]
        pairs = checked_pairs(pairs, path) if pairs else []
    else:
        pairs = read_cues(path, key, on_note)
    if kind := _other_than_description(
        [pair.text for pair in pairs], timed=path.suffix.lower() != ".txt"
    ):
        raise NoDescription(f"{path}: holds {kind}, and no description of the picture")
    return _within(clip, pairs, path, on_note) if pairs and pairs[0].end else pairs


def _other_than_description(texts: Sequence[str], timed: bool) -> str | None:
    """One exclamation says little of a text, so that must have a few lines to be called speech."""
    if not texts:
        return "no text"
    if sum(bool(READING.search(text)) for text in texts) > len(texts) / 2:
        return "a camera's readings" if timed else "numbers"
    spoken = list(filter(SPEECH.search, texts))
    if len(spoken) > max(MOST_SPEECH * len(texts), 0 if timed else 1):
        return f"dialogue, such as {spoken[0][:40]!r}"
    return None


def _within(video: Path, cues: list[Pair], path: Path, on_note: OnNote) -> list[Pair]:
    """The cues that a player would show, for as long as it would."""
    if not (timeline := _timeline_of(video)):
        return cues
    shown, late = [], []
    for cue in cues:
        span = span_of(cue, path)
        assert span is not None
        if timeline.place(span):
            shown.append(cue)
        elif timeline.place(rest := (span[0], round(timeline.length, 3))) and rest[0] < rest[1]:
            shown.append(cue._replace(end=str(rest[1])))
        else:
            late.append(cue)
    outside = f"{len(late)} of its {len(cues)} cues lie outside {video.name}"
    outside += f", which lasts {timeline.length:.1f} s"
    if len(late) > len(shown):
        raise NoDescription(f"{path}: {outside}, so it is taken to be of another video")
    if late:
        on_note(f"{path}: {outside}, and are left out, such as {late[0].place}")
    return shown


def _timeline_of(video: Path) -> Timeline | None:
    """None if it cannot be read, which extraction reports."""
    with suppress(OSError, InputError):
        return _timeline(video, video.stat().st_ctime_ns)
    return None


@lru_cache(maxsize=2**16)
def _timeline(video: Path, _changed: int) -> Timeline:
    return read_footage(video).timeline


def read_cues(path: Path, video: str, on_note: OnNote) -> list[Pair]:
    """Without their markup."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    timed, faults = [], []
    for number, times, texts in _cues(lines, is_vtt=path.suffix.lower() == ".vtt"):
        pair = Pair(
            f"line {number}", video, "", start=_tidy(times["start"]), end=_tidy(times["end"])
        )
        try:
            if len(text := " ".join(texts)) > MAX_TEXT_LENGTH:
                raise InputError(
                    f"{path}: line {number} is over the limit of {MAX_TEXT_LENGTH} characters"
                )
            if text := clean_text(html.unescape(MARKUP.sub("", LINE_BREAK.sub(" ", text)))):
                timed.append((span_of(pair, path, may_be_empty=True), pair._replace(text=text)))
        except InputError as error:
            faults.append(error)
    if not timed:
        raise faults[0] if faults else InputError(f"{path}: holds no cue with a text")
    if faults:
        on_note(f"{len(faults)} cue(s) are left out, such as {faults[0]}")
    starts, pairs = [*sorted(span[0] for span, _ in timed if span), inf], []
    for span, pair in timed:
        if span and span[0] == span[1]:
            later = starts[bisect_right(starts, span[0])]
            pair = pair._replace(end=f"{min(span[0] + MOMENT, later):.3f}")
        pairs.append(pair)
    mark = _mark(path, lines)
    return [with_author(pair, mark) for pair in pairs] if mark else pairs


def _tidy(time: str) -> str:
    """Players also take 0:00:5,500 and 0:00:05:500."""
    time = re.sub(r"^(\d+:\d+:\d+):(\d{3})$", r"\1.\2", time)
    return re.sub(r":(\d)(?=[.,]|$)", r":0\1", time)


def _mark(path: Path, lines: list[str]) -> Mark | None:
    if note := next((line for line in lines if line.startswith(VTT_NOTE)), None):
        return Mark.parse(note.removeprefix(VTT_NOTE))
    return Mark.parse(read_text(mark_file(path))) if mark_file(path).is_file() else None


def _cues(lines: list[str], is_vtt: bool) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Each one's line number, times and text, which goes on past empty lines to the next cue."""
    found = {n: times for n, line in enumerate(lines) if (times := TIMES.match(line[:200]))}
    for start, following in zip(found, [*list(found)[1:], len(lines)], strict=False):
        text = lines[start + 1 : following]
        if following < len(lines):
            text = _without_label(text, is_vtt)
        first, *later = re.split(r"\n{2,}", "\n".join(["", *text]))
        shown = [first, *(block for block in later if not (is_vtt and NOT_SHOWN.match(block)))]
        yield start + 1, found[start], " ".join(shown).split()


def _without_label(text: list[str], is_vtt: bool) -> list[str]:
    """Less the next cue's number, or the name that WebVTT lets it have."""
    if is_vtt and len(text) > 1 and text[-1] and not text[-2]:
        return text[:-1]
    filled = [number for number, line in enumerate(text) if line]
    is_number = filled and text[filled[-1]].isdigit() and (len(filled) > 1 or not is_vtt)
    return text[: filled[-1]] if is_number else text

"""Captions as text, JSON Lines, CSV, SRT and WebVTT. Names and words stay text in each."""

import csv
import html
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import TextIO

from alsonet.captioning.results import Cue, Result
from alsonet.common.files import as_cell_text

Captions = Iterable[tuple[str, Result]]

CONTROLS = {code: repr(chr(code))[1:-1] for code in range(32)}
# SRT has markup and no escapes, so its marks become their full-width twins.
SRT_MARKS = {ord(mark): ord(mark) + 0xFEE0 for mark in "<>{}\\"}


def write_text(captions: Captions, file: TextIO) -> None:
    for video, result in captions:
        fields = (text.translate(CONTROLS) for text in (video, result.caption))
        print(*fields, sep="\t", file=file, flush=True)


def write_json(captions: Captions, file: TextIO) -> None:
    for video, result in captions:
        print(json.dumps({"video": video, **asdict(result)}), file=file, flush=True)


def write_csv(captions: Captions, file: TextIO) -> None:
    """A spreadsheet would run `=a.mp4` or `-a.mp4` as a formula, but not `./-a.mp4`."""
    writer = csv.writer(file)
    header = ["video", "caption", "confidence"]
    for number, (video, result) in enumerate(captions):
        expected = [] if result.expected_cider is None else [f"{result.expected_cider:.1f}"]
        if number == 0:
            writer.writerow(header + ["expected_cider"] * len(expected))
        texts = as_cell_text(video, "./"), as_cell_text(result.caption)
        writer.writerow([*texts, f"{result.confidence:.4f}", *expected])
        file.flush()


def write_srt(cues: Iterable[Cue], file: TextIO) -> None:
    for number, cue in enumerate(cues, 1):
        text = " ".join(cue.caption.split()).translate(SRT_MARKS)
        print(f"{number}\n{_times(cue, ',')}\n{text}\n", file=file, flush=True)


def write_vtt(cues: Iterable[Cue], file: TextIO) -> None:
    print("WEBVTT\nKind: descriptions\nLanguage: en\n", file=file)
    for cue in cues:
        text = html.escape(" ".join(cue.caption.split()), quote=False)
        print(f"{_times(cue, '.')}\n{text}\n", file=file, flush=True)


def _times(cue: Cue, point: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(1000 * time), 1000)
        hours, minutes = divmod(seconds // 60, 60)
        return f"{hours:02}:{minutes:02}:{seconds % 60:02}{point}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


CLIP_WRITERS: dict[str, Callable[[Captions, TextIO], None]] = {
    "text": write_text,
    "json": write_json,
    "csv": write_csv,
}
SUBTITLE_WRITERS: dict[str, Callable[[Iterable[Cue], TextIO], None]] = {
    "srt": write_srt,
    "vtt": write_vtt,
}

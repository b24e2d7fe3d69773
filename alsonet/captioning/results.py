"""What a captioner returns, and its forms as text, JSON Lines, spreadsheets and subtitles.

Names and words stay text in each.

`model` names the writer of the captions, so that a later training knows them as model-labelled.
"""

import csv
import html
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import TextIO

from alsonet.common.files import BOM, as_cell_path, as_cell_text
from alsonet.data.authorship import VTT_NOTE, Mark

Rows = Iterable[Sequence[str | float]]

CONTROLS = {code: repr(chr(code))[1:-1] for code in range(32)}
DOUBTFUL = "(doubtful)"
# SRT has markup and no escapes, so its marks become their full-width twins.
SRT_MARKS = {ord(mark): ord(mark) + 0xFEE0 for mark in "<>{}\\"}
MAX_WORKBOOK_VIDEOS = 2**20 - 1  # a sheet's rows, less its header


@dataclass(frozen=True)
class Result:
    caption: str
    confidence: float  # the geometric mean of `probabilities`
    words: tuple[str, ...]
    probabilities: tuple[float, ...]  # each word's, when it was written
    template: tuple[str, ...]  # the first pass, with "<mask>" in its gaps; empty for `beam`
    verbs: dict[str, float]  # the likeliest, in order; empty if the model predicts none
    expected_cider: float | None = None  # the lowest are the captions to check; plus and distilled
    runners_up: tuple[str, ...] = ()  # the next best captions, in order; `alsonet-plus` only
    reason: str | None = None  # why the caption is empty: the video shows nothing
    is_doubtful: bool = False  # the picture gives its nouns and verbs little support

    def __str__(self) -> str:
        return self.caption


@dataclass(frozen=True)
class Cue:
    """A span of a long video, in seconds on a player's clock."""

    start: float
    end: float
    caption: str
    expected_cider: float | None = field(default=None, compare=False)  # its spans' lowest
    is_doubtful: bool = field(default=False, compare=False)  # in any of its spans


Captions = Iterable[tuple[str, Result]]


def as_utf8(name: str) -> str:
    """Escapes bytes of another encoding, since one would make a reader misread the whole file."""
    return name.encode(errors="backslashreplace").decode()


def write_text(captions: Captions, file: TextIO, model: str) -> None:
    for video, result in captions:
        fields = (text.translate(CONTROLS) for text in (video, result.caption))
        # Programs expect two fields, so only a terminal gets a third.
        print(
            *fields,
            *[DOUBTFUL] * (result.is_doubtful and file.isatty()),
            sep="\t",
            file=file,
            flush=True,
        )
        if result.is_doubtful and not file.isatty():
            print(f"note: {video.translate(CONTROLS)}: the caption is doubtful", file=sys.stderr)


def write_json(captions: Captions, file: TextIO, model: str) -> None:
    for video, result in captions:
        mark = str(Mark.of(model, [result.caption]))
        fields = {"video": video, **asdict(result), "drafted_by": mark}
        print(json.dumps(fields), file=file, flush=True)


def write_table(rows: Rows, file: TextIO, separator: str = ",") -> None:
    if file is not sys.stdout:
        file.write(BOM)
    writer = csv.writer(file, delimiter=separator)
    for row in rows:
        writer.writerow(row)
        file.flush()


def write_workbook(rows: Rows, file: TextIO) -> None:
    import openpyxl  # slow to import

    def cell(value: str | float) -> str | float:
        """XML cannot hold control characters."""
        return value.translate(CONTROLS) if isinstance(value, str) else value

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("captions")
    for row in rows:
        if "caption" in row and not sheet.column_dimensions:  # the header
            for place in (0, row.index("caption")):
                sheet.column_dimensions[chr(ord("A") + place)].width = 50
        sheet.append(list(map(cell, row)))
    workbook.save(file.buffer)


def _write_sheet(form: str, captions: Captions, file: TextIO, model: str) -> None:
    SHEET_WRITERS[form](_sheet_rows(captions, model), file)


def _sheet_rows(captions: Captions, model: str) -> Iterator[Sequence[str | float]]:
    """A spreadsheet would run `=a.mp4` or `-a.mp4` as a formula, but not `./-a.mp4`."""
    for number, (video, result) in enumerate(captions):
        row: dict[str, str | float] = {
            "video": as_cell_path(as_utf8(video)),
            "caption": as_cell_text(result.caption),
            "confidence": round(result.confidence, 4),
        }
        if result.expected_cider is not None:
            row["expected_cider"] = round(result.expected_cider, 1)
        row |= {"reason": result.reason or "", "drafted_by": str(Mark.of(model, [result.caption]))}
        row["doubtful"] = "yes" * result.is_doubtful
        if number == 0:
            yield list(row)
        yield list(row.values())


def write_srt(cues: Sequence[Cue], file: TextIO, model: str) -> None:
    for number, cue in enumerate(cues, 1):
        text = " ".join(cue.caption.split()).translate(SRT_MARKS)
        print(f"{number}\n{_times(cue, ',')}\n{text}\n", file=file, flush=True)


def write_vtt(cues: Sequence[Cue], file: TextIO, model: str) -> None:
    print("WEBVTT\n", file=file)
    if cues:
        print(f"{VTT_NOTE}{Mark.of(model, (cue.caption for cue in cues))}\n", file=file)
    for cue in cues:
        text = html.escape(" ".join(cue.caption.split()), quote=False)
        print(f"{_times(cue, '.')}\n{text}\n", file=file, flush=True)


def _times(cue: Cue, point: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(1000 * time), 1000)
        hours, minutes = divmod(seconds // 60, 60)
        return f"{hours:02}:{minutes:02}:{seconds % 60:02}{point}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


SHEET_WRITERS: dict[str, Callable[[Rows, TextIO], None]] = {
    "csv": write_table,
    "tsv": partial(write_table, separator="\t"),
    "xlsx": write_workbook,
}
CLIP_WRITERS: dict[str, Callable[[Captions, TextIO, str], None]] = {
    "text": write_text,
    "json": write_json,
    **{form: partial(_write_sheet, form) for form in SHEET_WRITERS},
}
SUBTITLE_WRITERS: dict[str, Callable[[Sequence[Cue], TextIO, str], None]] = {
    "srt": write_srt,
    "vtt": write_vtt,
}

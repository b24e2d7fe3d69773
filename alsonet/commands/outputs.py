"""Where `alsonet caption` writes, and what it must never replace."""

import io
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from alsonet.captioning.writers import as_utf8
from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.common.pictures import is_picture
from alsonet.datasets.columns import USUAL_COLUMNS
from alsonet.datasets.names import SUBTITLE_SUFFIXES, VIDEO_SUFFIXES, composed
from alsonet.datasets.subtitles import read_cues
from alsonet.datasets.tables import Pair, read_sheet

SHEETS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
FORMAT_BY_SUFFIX = SHEETS | {".json": "json", ".jsonl": "json", ".srt": "srt", ".vtt": "vtt"}
OTHER_SHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".tab")


def choose_format(asked: str | None, output: Path | None) -> str:
    """A file that opens in a spreadsheet always holds what its extension promises."""
    suffix = output.suffix.lower() if output else ""
    form = asked or FORMAT_BY_SUFFIX.get(suffix, "text")
    if suffix in OTHER_SHEETS:
        raise InputError(f"{output}: this kind of spreadsheet is not written; take .xlsx or .csv")
    if form == "xlsx" and suffix != ".xlsx":
        raise InputError("the format xlsx needs an --output that ends in .xlsx")
    if SHEETS.get(suffix, form) != form:
        raise InputError(f"{output}: its extension contradicts the format {form}")
    return form


def check_output(path: Path, videos: Sequence[str], overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a plain file, so it cannot be an output")
    inputs, target = {Path(video).resolve() for video in videos}, path.resolve()
    is_input = target in inputs or (is_picture(target) and target.parent in inputs)
    if is_input or VIDEO_SUFFIXES & {path.suffix.lower(), target.suffix.lower()}:
        raise InputError(f"{path}: a video, so it cannot be an output")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: exists; add --overwrite to replace it")
    if path.exists() and path.suffix.lower() in FORMAT_BY_SUFFIX:
        _require_no_corrections(path)


def _require_no_corrections(path: Path) -> None:
    """Refuse to replace an output of ours in which a person has since written captions."""
    pairs: list[Pair] = []
    with suppress(InputError, OSError):
        if path.suffix.lower() in SUBTITLE_SUFFIXES:
            pairs = read_cues(path, "", lambda _: None)
        else:
            pairs = read_sheet(path, USUAL_COLUMNS, needs_header=False)
    if places := [pair.place for pair in pairs if pair.is_correction and pair.text]:
        raise InputError(
            f"{path}: has {len(places)} caption(s) that a person wrote, such as in {places[0]}, so"
            " it is left as it is; take another --output, or delete it"
        )


def require_nothing_lost(
    path: Path, names: Sequence[str], captioned: Collection[str], has_failed: bool
) -> None:
    """Refuse to replace captions of videos that were asked for again, but are out of reach.

    A video that was deleted from among others is no such loss. One whose whole folder is gone or
    empty is, because an unplugged disk looks like that.
    """
    if not path.exists():
        return
    mend = "so it is left as it is; bring the videos back, or move this file away, and run again"
    try:
        earlier = [Path(p.key) for p in read_sheet(path, USUAL_COLUMNS, False) if p.text]
    except InputError:
        if has_failed:
            raise InputError(f"{path}: some videos got no caption, {mend}") from None
        return
    asked, found = ({Path(composed(as_utf8(name))) for name in each} for each in (names, captioned))
    is_deserted = cache(_is_deserted)
    is_same_job = has_failed or not found.isdisjoint(earlier)  # a shell's * skips a missing disk

    def is_lost(video: Path) -> bool:
        is_asked = not asked.isdisjoint([video, *video.parents])
        is_unreadable = has_failed and is_asked and os.path.lexists(video)
        is_away = (is_asked or is_same_job) and is_deserted(video.parent)
        return video in asked or is_unreadable or is_away

    dropped = [video for video in earlier if Path(composed(str(video))) not in found]
    if lost := list(filter(is_lost, dropped)):
        raise InputError(
            f"{path}: has captions of {len(lost)} video(s) that cannot be read now, such as"
            f" {lost[0]}, {mend}"
        )
    if dropped and is_same_job:
        note = f"no longer has {len(dropped)} video(s), such as {dropped[0]}"
        print(f"note: {path}: {note}", file=sys.stderr)


def _is_deserted(folder: Path) -> bool:
    try:
        return not any(folder.iterdir())
    except OSError:
        return True


@contextmanager
def opened(path: Path | None) -> Iterator[TextIO]:
    """UTF-8. A name in another encoding is escaped in a file, and keeps its bytes in a pipe."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        yield sys.stdout
        return
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file

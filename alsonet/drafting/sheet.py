"""The caption sheet that drafts are added to. What it already holds is never changed."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import BOM, as_cell_path, as_cell_text, naming, write_text
from alsonet.data.authorship import Mark
from alsonet.data.clip_names import clip_path, has_name
from alsonet.data.columns import USUAL_COLUMNS, find_columns, is_header
from alsonet.data.name_matching import videos_of_ids
from alsonet.data.spreadsheets import header_number, read_rows, read_separator
from alsonet.data.tables import row_pairs

HEADER = ["video", "caption", "drafted_by"]


class DraftSheet:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"{path}: a sheet of drafts must end in .csv or .tsv")
        self.path, self._separator = path, "\t" if path.suffix.lower() == ".tsv" else ","
        self._is_new = not (path.exists() and path.stat().st_size)
        self._header, self._videos = HEADER, path.parent / "videos"
        self._known: set[Path] = set()  # the videos that have a row
        self._unplaced: set[str] = set()  # the ids that lead to no file
        if not self._is_new:
            self._read()

    def has(self, video: Path) -> bool:
        """Whether it has a row, even one with an empty caption."""
        return has_name(video, self._unplaced) or video.resolve() in self._known

    def id_of(self, video: Path) -> str:
        """Its path from the sheet's folder, or else its whole path. No other video has it."""
        for spell in (os.path.abspath, os.path.realpath):
            path = Path(spell(video))
            for root, start in ((self._videos, "videos"), (self.path.parent, "")):
                if path.is_relative_to(spell(root)):
                    return Path(start, path.relative_to(spell(root))).as_posix()
        return video.resolve().as_posix()

    def add(self, video: Path, captions: Sequence[str], drafter: str) -> None:
        """In one write, so that a kill leaves all of a video's rows or none."""
        places = find_columns(self._header, USUAL_COLUMNS) or {}
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._separator, lineterminator="\n")
        writer.writerows([HEADER] * self._is_new)
        for caption in captions or [""]:
            cells = {
                places["video"]: as_cell_path(self.id_of(video)),
                places["caption"]: as_cell_text(caption),
                places["drafted_by"]: str(Mark.of(drafter, [caption])),
            }
            writer.writerow(cells.get(place, "") for place in range(len(self._header)))
        self._known.add(video.resolve())
        if self._is_new:
            write_text(self.path, BOM + text.getvalue())
            self._is_new = False
            return
        with naming(self.path), self.path.open("rb+", buffering=0) as file:
            file.seek(-1, io.SEEK_END)
            file.write(b"\n" * (file.read(1) not in b"\r\n") + text.getvalue().encode())

    def _read(self) -> None:
        path = self.path
        try:
            path.read_bytes().decode()
        except UnicodeDecodeError:
            raise InputError(f"{path}: rows can be added only to UTF-8; save it so") from None
        rows = read_rows(path, is_header)
        top = header_number(rows, is_header)
        if top is None or "drafted_by" not in (find_columns(rows[top], USUAL_COLUMNS) or {}):
            raise InputError(f"{path}: to add drafts, it needs the columns {', '.join(HEADER)}")
        self._header, self._separator = rows[top], read_separator(path, is_header)
        if max(rows) > top:
            pairs = row_pairs(rows, path, USUAL_COLUMNS, needs_header=True)
            self._find_videos({pair.key for pair in pairs})

    def _find_videos(self, ids: set[str]) -> None:
        """An id is a path, or else it means the video that training would take for it."""
        roots = self._videos, self.path.parent, Path()
        exact = {
            key: path for root in roots[::-1] for key in ids if os.path.lexists(path := root / key)
        }
        found = exact | videos_of_ids(self.path.parent, sorted(ids - exact.keys()))
        self._known = {path.resolve() for path in found.values()}
        self._unplaced = set(map(clip_path, ids - found.keys()))

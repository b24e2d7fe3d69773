"""The caption sheet that drafts are added to. What it already holds is never changed."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.common.files import as_cell_text, naming, write_text
from alsonet.datasets.headers import USUAL_COLUMNS, find_columns, is_header
from alsonet.datasets.names import path_parts
from alsonet.datasets.namesakes import known_name
from alsonet.datasets.rows import header_number, read_rows, read_separator
from alsonet.datasets.tables import row_pairs

HEADER = ["video", "caption", "drafted_by"]


class DraftSheet:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"{path}: a sheet of drafts must end in .csv or .tsv")
        self._path, self._separator = path, "\t" if path.suffix.lower() == ".tsv" else ","
        self._is_new = not (path.exists() and path.stat().st_size)
        self._header, self._known = HEADER, set[str]()
        if not self._is_new:
            self._read()

    def has(self, video: Path) -> bool:
        """Also if its caption was deleted, which is how to keep a video from being drafted."""
        return known_name(str(video.absolute()), self._known) is not None

    def add(self, video: str, captions: Sequence[str], drafter: str) -> None:
        """In one write, so that a kill leaves all of a video's rows or none."""
        places = find_columns(self._header, USUAL_COLUMNS) or {}
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._separator, lineterminator="\n")
        writer.writerows([HEADER] * self._is_new)
        for caption in captions or [""]:
            cells = {
                places["video"]: as_cell_text(video, "./"),
                places["caption"]: as_cell_text(caption),
                places["drafted_by"]: as_cell_text(drafter),
            }
            writer.writerow(cells.get(place, "") for place in range(len(self._header)))
        if self._is_new:
            write_text(self._path, text.getvalue())
            self._is_new = False
            return
        with naming(self._path), self._path.open("rb+", buffering=0) as file:
            file.seek(-1, io.SEEK_END)
            file.write(b"\n" * (file.read(1) not in b"\r\n") + text.getvalue().encode())

    def _read(self) -> None:
        path = self._path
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
            self._known = {"/".join(path_parts(pair.key)) for pair in pairs}

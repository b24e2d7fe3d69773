"""Every test clip with each row's caption and CIDEr, for the results page and as CSV."""

import csv
import io
from dataclasses import dataclass

from alsonet.common.files import as_cell_text


@dataclass(frozen=True)
class RowClips:
    captions: list[str]
    ciders: list[float]
    baseline: str  # the row that its gain is over


@dataclass(frozen=True)
class ClipSheet:
    clips: list[str]
    references: list[list[str]]
    frames: list[str | None]  # a JPEG in base 64
    tables: dict[str, dict[str, RowClips]]


def to_csv(sheet: ClipSheet, table: str) -> str:
    rows = sheet.tables[table]
    columns = [("clip", list(map(as_cell_text, sheet.clips)))]
    for name, row in rows.items():
        columns.append((name, list(map(as_cell_text, row.captions))))
        columns.append((f"{name} CIDEr", [f"{cider:.2f}" for cider in row.ciders]))
        if row.baseline != name and row.baseline in rows:
            pairs = zip(row.ciders, rows[row.baseline].ciders, strict=True)
            columns.append((f"{name} over {row.baseline}", [f"{a - b:.2f}" for a, b in pairs]))
    columns.append(("references", [as_cell_text(" | ".join(each)) for each in sheet.references]))
    text = io.StringIO()
    lines = zip(*([as_cell_text(heading), *cells] for heading, cells in columns), strict=True)
    csv.writer(text).writerows(lines)
    return text.getvalue()

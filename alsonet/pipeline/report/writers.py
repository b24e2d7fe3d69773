"""One small writer a format. Each escapes every cell, so that a caption stays text."""

import base64
import csv
import io
import mimetypes
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from alsonet.common.files import as_cell_text, atomic, write_text
from alsonet.pipeline.report.examples import Example
from alsonet.pipeline.report.tables import TICK, TextTable, captions_table

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        TICK: r"$\surd$",
    }
)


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


@dataclass(frozen=True)
class Page:
    title: str
    about: Sequence[str]  # paragraphs
    tables: Sequence[TextTable]
    findings: Path | None = None  # the picture with which it opens
    figures: Mapping[str, Path] = field(default_factory=dict)  # by title
    sheet: ClipSheet | None = None
    examples: Sequence[Example] = ()  # shown if there is no sheet
    frames: Path = Path()  # the folder of the examples' pictures
    paragraph_datasets: Sequence[str] = ()  # whose pages it links to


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


def write_report(folder: Path, page: Page) -> None:
    """The page, and each table as files of its own."""
    with atomic(folder) as scratch:
        write_text(scratch / "index.html", to_page(page))
        for table in [*page.tables, *([captions_table(page.examples)] if page.examples else [])]:
            write_for_papers(scratch, table)
        if page.sheet is not None:
            for name in page.sheet.tables:
                write_text(scratch / f"{name}-clips.csv", to_csv(page.sheet, name))
    print(f"The results page is {folder / 'index.html'}")


def write_for_papers(folder: Path, table: TextTable) -> None:
    write_text(folder / f"{table.name}.tex", to_latex(table))
    write_text(folder / f"{table.name}.md", to_markdown(table))


def to_markdown(table: TextTable) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ["---", *["---:" if table.numeric else "---"] * (len(table.header) - 1)]
    over = [title for title, count in table.groups for _ in range(count)] or [""] * len(
        table.header
    )
    headings = [
        f"{own} ({title})" if title.endswith("quoted") else own
        for own, title in zip(table.header, over, strict=True)
    ]
    header, *rows = ([escape(text) for text in row] for row in [headings, *table.rows])
    body = "\n".join(map(line, [header, rule, *rows]))
    return f"**{escape(table.title)}**\n\n{body}\n\n{escape(table.note)}".rstrip() + "\n"


def to_latex(table: TextTable) -> str:
    """Needs the packages booktabs and graphicx."""

    def escape(text: str) -> str:
        return " ".join(text.split()).translate(LATEX_ESCAPES)

    def line(cells: Sequence[str]) -> str:
        # The braces keep a leading [ or * from being read as an option of the line before.
        return "{}" + " & ".join(map(escape, cells)) + r" \\"

    spans = (rf"\multicolumn{{{count}}}{{c}}{{{escape(title)}}}" for title, count in table.groups)
    groups = " & ".join(spans) + r" \\"
    columns = "l" + ("r" if table.numeric else "l") * (len(table.header) - 1)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape(f'{table.title}. {table.note}')}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9.-]', '-', table.name)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *([groups] if table.groups else []),
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def to_page(page: Page) -> str:
    """One HTML file with its pictures inside, so that it works offline."""
    environment = Environment(
        loader=PackageLoader("alsonet.pipeline.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["inline"] = _data_url
    sheet = page.sheet and _for_script(page.sheet)
    return environment.get_template("page.html").render(vars(page) | {"sheet": sheet})


def _for_script(sheet: ClipSheet) -> dict[str, object]:
    """Tables and rows as lists of pairs, because a script's objects reorder names like `1`."""
    tables = [
        [name, [[r, vars(row)] for r, row in rows.items()]] for name, rows in sheet.tables.items()
    ]
    return vars(sheet) | {"tables": tables}


def _data_url(path: Path) -> str:
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:{mimetypes.guess_type(path)[0]};base64,{content}"

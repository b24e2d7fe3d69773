"""`alsonet search`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import alsonet
from alsonet.captioning.results import CONTROLS, DOUBTFUL
from alsonet.cli.options import CATALOGUE, AsJson, CatalogueFile
from alsonet.common.errors import InputError

if TYPE_CHECKING:
    from alsonet.catalogue.hits import Hit


def search(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS", help="Such as: a dog on a beach.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find what looks like this.")
    ] = None,
    catalogue: CatalogueFile = CATALOGUE,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most scenes to show.")] = 10,
    deleted: Annotated[bool, typer.Option("--deleted", help="Also show deleted files.")] = False,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with pictures.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old page.")] = False,
) -> None:
    """Find scenes in a catalogue, by their pictures and their captions."""
    from alsonet.captioning.outputs import check_output, opened
    from alsonet.catalogue.hits import to_page, weakness

    query = " ".join(words or [])
    if bool(query) == bool(like):
        raise InputError("give either words to search for, or --like FILE")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{html}: the page's name must end in .html")
    if html:
        check_output(html, [], overwrite)
    stored = alsonet.Catalogue(catalogue)
    hits = (
        stored.like(like, limit=limit, deleted=deleted)
        if like
        else stored.search(query, limit=limit, deleted=deleted)
    )
    if note := weakness(hits):
        print(note, file=sys.stderr)
    with opened(None) as file:
        for hit in hits:
            print(json.dumps(asdict(hit)) if as_json else _line(hit), file=file)
    if html:
        with opened(html) as file:
            file.write(to_page(f"Like {like.name}" if like else query, hits, html.parent.resolve()))


def _line(hit: "Hit") -> str:
    marks = ["(absent)"] * hit.is_absent + [DOUBTFUL] * hit.is_doubtful
    fields = hit.video, hit.times, hit.caption, *marks
    return "\t".join(field.translate(CONTROLS) for field in fields)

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
from alsonet.common.errors import InputError, print_error

if TYPE_CHECKING:
    from alsonet.catalogue.hits import Hit


def search(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS", help="Such as: a dog on a beach.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find what looks like this.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Such as 2020, 2020-12 or 2020-12-25.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="It is included.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--in", metavar="FOLDER", help="Its path, or its name.")
    ] = None,
    photos: Annotated[bool, typer.Option("--photos", help="Show no videos.")] = False,
    videos: Annotated[bool, typer.Option("--videos", help="Show no photos.")] = False,
    catalogue: CatalogueFile = CATALOGUE,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most scenes to show.")] = 10,
    deleted: Annotated[bool, typer.Option("--deleted", help="Also show deleted files.")] = False,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with pictures.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also copy the photos and scenes there.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old page.")] = False,
) -> None:
    """Find scenes in a catalogue, by their pictures, captions, names and dates."""
    from alsonet.captioning.outputs import check_output, opened
    from alsonet.catalogue.hits import to_page, weakness

    query = " ".join(words or [])
    if photos and videos:
        raise InputError("--photos contradicts --videos")
    if save and save.exists() and not save.is_dir():
        raise InputError(f"{save}: not a folder")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{html}: the page's name must end in .html")
    if html:
        check_output(html, [], overwrite)
    stored = alsonet.Catalogue(catalogue)
    hits = stored.search(
        query,
        like=like,
        since=since,
        until=until,
        folder=folder,
        kind="photos" if photos else "videos" if videos else None,
        limit=limit,
        deleted=deleted,
    )
    if note := weakness(hits):
        print(note, file=sys.stderr)
    with opened(None) as file:
        for hit in hits:
            print(json.dumps(asdict(hit)) if as_json else _line(hit), file=file)
    if html:
        with opened(html) as file:
            named = {"like": like and like.name, "in": folder and folder.name}
            named |= {"since": since, "until": until}
            terms = [query, *(f"{name} {value}" for name, value in named.items() if value)]
            title = ", ".join(filter(None, [*terms, "photos" * photos, "videos" * videos]))
            file.write(to_page(title, hits, html.parent.resolve()))
    if save:
        saved = stored.save(hits, save, on_error=print_error)
        print(f"{save}: {len(saved)} file(s) are saved", file=sys.stderr)
        raise typer.Exit(len(saved) < len(hits))


def _line(hit: "Hit") -> str:
    marks = ["(absent)"] * hit.is_absent + [DOUBTFUL] * hit.is_doubtful
    fields = hit.video, hit.times, hit.caption, hit.date, *marks
    return "\t".join(field.translate(CONTROLS) for field in fields)

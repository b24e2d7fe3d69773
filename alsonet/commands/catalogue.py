"""`alsonet index` and `alsonet search`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from alsonet.captioning.writers import CONTROLS, DOUBTFUL
from alsonet.catalogue.catalogue import Catalogue
from alsonet.catalogue.hits import Hit, weakness
from alsonet.catalogue.indexing import Report
from alsonet.commands.outputs import check_output, opened
from alsonet.common.errors import InputError, print_error


def run_index(
    path: Path,
    folders: Sequence[str],
    model: str | None,
    device: str | None,
    videos_only: bool,
    frame_folders: bool,
    forget: bool,
    corrected: Path | None,
    export: Path | None,
    overwrite: bool,
    config: Path | None,
) -> bool:
    """Whether every file could be read. It indexes, imports, forgets and exports, in that order."""
    if not (folders or model or corrected or export or forget):
        raise InputError("give a folder to index, or --model, --import, --export or --forget")
    if config:
        from alsonet.training.machines.team import join_the_others

        join_the_others(config, ["index", *folders, str(path), str(model)])
    catalogue, is_whole = Catalogue(path), True
    if export and export.exists() and not overwrite:
        raise InputError(f"{export}: exists; add --overwrite to replace it")
    if corrected and not corrected.is_file():
        raise InputError(f"{corrected}: no such file")
    # A folder is indexed before it forgets, or a file that has moved would count as deleted.
    wanted = [name for name in folders if not forget or (path.exists() and Path(name).is_dir())]
    if wanted or model:
        report = catalogue.index(
            wanted,
            model=model,
            device=device,
            videos_only=videos_only,
            frame_folders=frame_folders,
            on_error=print_error,
            accelerate_config=config,
        )
        print(f"{path}: {_summary(report)}")
        is_whole = not report.errors
    if corrected:
        print(f"{corrected}: {catalogue.import_(corrected)} caption(s) are corrected")
    if forget:
        print(f"{path}: {catalogue.forget(folders):,} file(s) are forgotten")
    if export:
        catalogue.export(export, overwrite=overwrite)
        print(f"{export}: written")
    return is_whole


def _summary(report: Report) -> str:
    counts = {
        "new": report.new,
        "moved or copied": report.known,
        "unchanged": report.unchanged,
        "absent": report.absent - report.deleted,
        "deleted": report.deleted,
        "unreadable or missing": len(report.errors),
    }
    files = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    hint = "; with no model, only pictures are searched" * (report.new and not report.model)
    return f"{files} file(s); " * bool(files) + f"{report.captioned:,} scene(s) captioned{hint}"


def run_search(
    path: Path,
    query: str,
    like: Path | None,
    limit: int,
    deleted: bool,
    as_json: bool,
    page: Path | None,
    overwrite: bool,
) -> None:
    if bool(query) == bool(like):
        raise InputError("give either words to search for, or --like FILE")
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the page's name must end in .html")
    if page:
        check_output(page, [], overwrite)
    catalogue = Catalogue(path)
    hits = (
        catalogue.like(like, limit=limit, deleted=deleted)
        if like
        else catalogue.search(query, limit=limit, deleted=deleted)
    )
    if note := weakness(hits):
        print(note, file=sys.stderr)
    with opened(None) as file:
        for hit in hits:
            print(json.dumps(asdict(hit)) if as_json else _line(hit), file=file)
    if page:
        from alsonet.catalogue.page import to_page

        with opened(page) as file:
            file.write(to_page(f"Like {like.name}" if like else query, hits, page.parent.resolve()))


def _line(hit: Hit) -> str:
    marks = ["(absent)"] * hit.is_absent + [DOUBTFUL] * hit.is_doubtful
    fields = hit.video, hit.times, hit.caption, *marks
    return "\t".join(field.translate(CONTROLS) for field in fields)

"""`alsonet index`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import alsonet
from alsonet.cli.options import (
    CATALOGUE,
    AccelerateConfig,
    CatalogueFile,
    Device,
    FrameFolders,
    VideosOnly,
)
from alsonet.common.errors import InputError, print_error
from alsonet.common.workers import RuntimeSettings, as_first_process

if TYPE_CHECKING:
    from alsonet.catalogue.indexing import Report


def index(
    folders: Annotated[
        list[str] | None, typer.Argument(metavar="FOLDER...", help="Their media are only read.")
    ] = None,
    catalogue: CatalogueFile = CATALOGUE,
    model: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Or none. By default the last one, or general."),
    ] = None,
    corrected: Annotated[
        Path | None, typer.Option("--import", metavar="SHEET", help="Take its corrected captions.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Write the captions as .csv, .tsv or .xlsx."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old sheet.")] = False,
    xmp: Annotated[
        bool, typer.Option("--xmp", help="Write the captions as XMP sidecars, beside the files.")
    ] = False,
    device: Device = None,
    videos_only: VideosOnly = False,
    frame_folders: FrameFolders = False,
    forget: Annotated[
        bool,
        typer.Option("--forget", help="Erase the named files, or a folder's deleted ones."),
    ] = False,
    accelerate_config: AccelerateConfig = None,
) -> None:
    """Keep a catalogue of an archive's scenes and photos. A second run does only what is new."""
    from alsonet.catalogue.parts import parts_folder

    folders = folders or []
    if not (folders or model or corrected or export or xmp or forget):
        raise InputError(
            "give a folder to index, or --model, --import, --export, --xmp or --forget"
        )
    if export and export.exists() and not overwrite:
        raise InputError(f"{export}: exists; add --overwrite to replace it")
    if corrected and not corrected.is_file():
        raise InputError(f"{corrected}: no such file")
    stored, is_whole = alsonet.Catalogue(catalogue), True
    # A folder is indexed before it forgets, or a file that has moved would count as deleted.
    wanted = [
        name for name in folders if not forget or (catalogue.exists() and Path(name).is_dir())
    ]
    with as_first_process(RuntimeSettings(), parts_folder(stored.path)):
        if wanted or model:
            report = stored.index(
                wanted,
                model=model,
                device=device,
                videos_only=videos_only,
                frame_folders=frame_folders,
                on_error=print_error,
                accelerate_config=accelerate_config,
            )
            print(f"{catalogue}: {_summary(report)}")
            is_whole = not report.errors
        if corrected:
            print(f"{corrected}: {stored.import_(corrected)} caption(s) are corrected")
        if forget:
            print(f"{catalogue}: {stored.forget(folders):,} file(s) are forgotten")
        if xmp:
            errors: list[InputError] = []
            print(f"{stored.write_xmp(folders, on_error=errors.append):,} sidecar(s) are written")
            for error in errors:
                print_error(error)
            is_whole &= not errors
        if export:
            stored.export(export, overwrite=overwrite)
            print(f"{export}: written")
    raise typer.Exit(0 if is_whole else 1)


def _summary(report: "Report") -> str:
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

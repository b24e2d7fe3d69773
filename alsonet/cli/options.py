"""The options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

from alsonet.store.recipes import Precision

CATALOGUE = Path("catalogue.sqlite")

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="Its name in the caption sheet.")]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, cuda, ... By default a GPU, if any.")
]
FrameFolders = Annotated[
    bool, typer.Option("--frame-folders", help="Take any folder of numbered pictures as one clip.")
]
VideosOnly = Annotated[
    bool, typer.Option("--videos-only", help="Pass over the pictures in a folder.")
]
CatalogueFile = Annotated[Path, typer.Option(metavar="FILE", help="The catalogue.")]
AccelerateConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Share the work among its GPUs or cores.")
]
BackbonePrecision = Annotated[
    Precision | None,
    typer.Option(help="Of the backbones: auto is the fastest. By default the model's own."),
]

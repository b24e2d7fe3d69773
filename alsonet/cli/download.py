"""`alsonet download`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def download(
    dataset: Annotated[Literal["msvd"], typer.Argument(metavar="msvd")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("data/msvd"),
    url: Annotated[str | None, typer.Option(help="A mirror that holds the two files.")] = None,
    captions_only: Annotated[bool, typer.Option("--captions-only", help="No videos.")] = False,
) -> None:
    """Download a dataset's videos and captions."""
    from alsonet.data.msvd_download import download_msvd

    count = download_msvd(to, url, captions_only)
    print(f"{to}: {'the captions' if captions_only else f'{count} videos'} of {dataset}")

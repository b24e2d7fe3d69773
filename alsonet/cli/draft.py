"""`alsonet draft`."""

from pathlib import Path
from typing import Annotated

import typer

from alsonet.cli.options import Device, FrameFolders, VideosOnly
from alsonet.common.errors import print_error
from alsonet.common.files import sole_writer
from alsonet.store.recipes import Precision

DRAFTER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPT = "Describe what happens in one short sentence."
CAPTIONS, FRAMES = 5, 3  # a clip


def draft(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Files or folders.")],
    output: Annotated[Path, typer.Option(metavar="CSV", help="Rows are only ever added to it.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="Or a folder.")] = DRAFTER,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="What to ask it.")] = PROMPT,
    captions: Annotated[int, typer.Option(min=1, max=20, help="For each clip.")] = CAPTIONS,
    frames: Annotated[int, typer.Option(min=1, max=32, help="That it sees of a clip.")] = FRAMES,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Stop when the sheet has so many, chosen for variety.")
    ] = None,
    device: Device = None,
    precision: Annotated[Precision, typer.Option(help="auto is the fastest.")] = "auto",
    frame_folders: FrameFolders = False,
    videos_only: VideosOnly = False,
) -> None:
    """Have a slow general model draft captions, for `alsonet train` to learn from."""
    from alsonet.drafting.drafts import add_drafts, usable_videos
    from alsonet.drafting.sheet import DraftSheet

    found, failures = usable_videos(videos, frame_folders, videos_only)
    for error in failures:
        print_error(error)
    with sole_writer(output, wait=True):
        is_whole = add_drafts(
            found,
            DraftSheet(output),
            model=model,
            prompt=prompt,
            count=captions,
            frames=frames,
            limit=limit,
            device=device,
            precision=precision,
        )
    raise typer.Exit(0 if is_whole and not failures else 1)

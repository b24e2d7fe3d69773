"""`alsonet evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from alsonet.cli.options import AsJson, Column, Device
from alsonet.cli.score import print_comparison
from alsonet.data.columns import Columns
from alsonet.store.model_folder import GENERAL


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A dataset, such as data/mine.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="Repeat it to compare. By default general."),
    ] = None,
    split: Annotated[
        Literal["test", "val", "train", "all"], typer.Option(help="The clips to score.")
    ] = "test",
    as_json: AsJson = False,
    device: Device = None,
    video_column: Column = None,
    caption_column: Column = None,
    split_column: Column = None,
) -> None:
    """Caption a dataset, and score it with intervals. Clips that a model learned are left out."""
    from alsonet.captioning.evaluation import evaluate_models

    columns = Columns(video=video_column, caption=caption_column, split=split_column)
    print_comparison(evaluate_models(folder, model or [GENERAL], split, columns, device), as_json)

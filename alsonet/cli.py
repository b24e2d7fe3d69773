"""The `alsonet` command. Each command imports what it needs, so that `--help` is quick."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from alsonet.common.errors import InputError, one_line_errors, print_error

app = typer.Typer(
    help="ALSO-Net: a video captioner that writes all the words of a caption at once.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="Its name in the caption sheet.")]


@app.command()
def caption(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...")],
    model: Annotated[Path, typer.Option(metavar="DIR", help="Such as models/sample/alsonet.")],
    as_json: AsJson = False,
    int8: Annotated[bool, typer.Option("--int8", help="Decode in int8 on the CPU.")] = False,
) -> None:
    """Caption video files, one line each."""
    from tqdm import tqdm

    from alsonet.captioner import Captioner

    failed = False
    with one_line_errors():
        outcomes = Captioner(model, int8=int8).caption_each(videos)
        progress = tqdm(videos, unit="video", leave=False, disable=None)
        for video, outcome in zip(progress, outcomes, strict=True):
            progress.clear()
            if isinstance(outcome, InputError):
                print_error(outcome)
                failed = True
            elif as_json:
                print(json.dumps({"video": video, "caption": outcome.text}), flush=True)
            else:
                print(f"{video}\t{outcome.text}", flush=True)
    raise typer.Exit(int(failed))


@app.command(context_settings={"allow_extra_args": True})
def score(
    context: typer.Context,
    predictions: Annotated[Path, typer.Argument(help="A table or JSON of ids and captions.")],
    references: Annotated[
        list[Path],
        typer.Option(metavar="FILE...", help="The same, or a dataset's files or folder."),
    ],
    as_json: AsJson = False,
    video_column: Column = None,
    caption_column: Column = None,
) -> None:
    """Score captions with BLEU, METEOR, ROUGE-L and CIDEr."""
    from alsonet.datasets.settings import Columns
    from alsonet.scoring import score_files

    columns = Columns(video=video_column, caption=caption_column)
    with one_line_errors():
        scores = score_files(predictions, [*references, *map(Path, context.args)], columns)
    if as_json:
        print(json.dumps({name: round(value, 4) for name, value in scores.items()}))
    else:
        print("\n".join(f"{name:<8}{value:7.2f}" for name, value in scores.items()))


@app.command()
def inspect(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Such as data/mine.")],
    as_json: AsJson = False,
    video_column: Column = None,
    caption_column: Column = None,
    split_column: Column = None,
) -> None:
    """Say what a dataset's folder holds, before any long work."""
    from alsonet.datasets.settings import Columns
    from alsonet.inspection import describe, inspect_folder

    columns = Columns(video=video_column, caption=caption_column, split=split_column)
    with one_line_errors():
        found = inspect_folder(folder, columns)
    print(json.dumps(found) if as_json else describe(found))


@app.command()
def download(
    dataset: Annotated[Literal["msvd"], typer.Argument(metavar="msvd")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("data/msvd"),
    url: Annotated[str | None, typer.Option(help="A mirror that holds the two files.")] = None,
) -> None:
    """Download a dataset's videos and captions."""
    from alsonet.download import download_msvd

    with one_line_errors():
        count = download_msvd(to, url)
    print(f"{to}: {count} videos of {dataset}")


@app.command()
def bench(
    as_json: AsJson = False,
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Repeats of each measurement.")] = 5,
) -> None:
    """Measure training and decoding speed on this machine."""
    from alsonet.diagnostics.benchmark import run_benchmark
    from alsonet.model.cpu import tune_cpu

    tune_cpu()
    results = run_benchmark(rounds=rounds)
    if as_json:
        print(json.dumps(results))
    else:
        print("\n".join(f"{name:<34}{value}" for name, value in results.items()))

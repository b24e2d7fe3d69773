"""The `alsonet` command's options. A command is imported when it runs, so `--help` is quick."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from alsonet.common.errors import InputError, one_line_errors
from alsonet.common.threads import share_the_cores
from alsonet.decoding.settings import DecoderName
from alsonet.drafting.settings import CAPTIONS, DRAFTER, FRAMES, PROMPT
from alsonet.store.general import GENERAL
from alsonet.store.streams import Precision

app = typer.Typer(
    help="ALSO-Net: a video captioner that writes all the words of a caption at once.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
    Path | None, typer.Option(metavar="FILE", help="Share the work among its GPUs or machines.")
]
BackbonePrecision = Annotated[
    Precision | None,
    typer.Option(help="Of the backbones: auto is the fastest. By default the model's own."),
]


@app.callback()
def start() -> None:
    share_the_cores()


@app.command()
def train(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="Captions, and a folder videos/.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="The folder to write it to.")
    ] = None,
    general: Annotated[
        bool, typer.Option("--general", help="Build the general model, from public sentences.")
    ] = False,
    sources: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With --general: sentences on disk.")
    ] = None,
    kind: Annotated[
        Literal["plus", "distilled"],
        typer.Option(help="plus scores best. distilled is small and quick."),
    ] = "plus",
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Go on from this one, or none. By default the general."
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, as YAML.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as train.epochs=5. May be repeated."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another model.")] = False,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Also train the networks on changed captions.")
    ] = False,
    accelerate_config: AccelerateConfig = None,
) -> None:
    """Train a captioner. A second run goes on after a kill, and redoes only what has changed."""
    from alsonet.commands.train import Options, run_train

    with one_line_errors():
        options = output, kind, start_from, config, changes or [], overwrite, retrain
        run_train(folder, Options(*options, general, sources, accelerate_config))


# An unknown option is taken as a file, so that `alsonet caption *.avi` may hold `-a.avi`.
@app.command(context_settings={"ignore_unknown_options": True})
def caption(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Files or folders.")],
    model: Annotated[
        str, typer.Option(metavar="DIR", help="Or a Hugging Face repository.")
    ] = GENERAL,
    as_json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
    form: Annotated[
        Literal["text", "json", "csv", "tsv", "xlsx", "srt", "vtt"] | None,
        typer.Option("--format", help="By default from --output. srt and vtt split a long video."),
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write to this.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old output.")] = False,
    decoder: Annotated[DecoderName | None, typer.Option(help="By default the model's own.")] = None,
    verb: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Use this verb. May be repeated.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="STREAM=PATH", help="Read a stream from .npy, HDF5 or a folder."),
    ] = None,
    max_span: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest span of a long video.")
    ] = 10,
    explain: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw how one clip got its caption.")
    ] = None,
    device: Device = None,
    int8: Annotated[bool, typer.Option("--int8", help="Decode in int8 on the CPU.")] = False,
    precision: BackbonePrecision = None,
    frame_folders: FrameFolders = False,
    videos_only: VideosOnly = False,
) -> None:
    """Caption videos, one line each; or write subtitles for a long one."""
    from alsonet.commands.caption import Options, run_caption

    with one_line_errors():
        if as_json and form not in (None, "json"):
            raise InputError(f"--json contradicts --format {form}")
        options = Options(
            model=model,
            format="json" if as_json else form,
            output=output,
            overwrite=overwrite,
            decoder=decoder,
            verbs=verb or [],
            features=features or [],
            max_span=max_span,
            explain=explain,
            device=device,
            int8=int8,
            precision=precision,
            frame_folders=frame_folders,
            videos_only=videos_only,
        )
        raise typer.Exit(0 if run_caption(videos, options) else 1)


@app.command(context_settings={"ignore_unknown_options": True})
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
    from alsonet.commands.draft import Options, run_draft

    with one_line_errors():
        options = Options(
            output,
            model,
            prompt,
            captions,
            frames,
            limit,
            device,
            precision,
            frame_folders,
            videos_only,
        )
        raise typer.Exit(0 if run_draft(videos, options) else 1)


@app.command()
def index(
    folders: Annotated[
        list[str] | None, typer.Argument(metavar="FOLDER...", help="They are only read.")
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
    from alsonet.commands.catalogue import run_index

    with one_line_errors():
        options = model, device, videos_only, frame_folders, forget, corrected, export, overwrite
        raise typer.Exit(
            0 if run_index(catalogue, folders or [], *options, accelerate_config) else 1
        )


@app.command()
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
    from alsonet.commands.catalogue import run_search

    with one_line_errors():
        run_search(catalogue, " ".join(words or []), like, limit, deleted, as_json, html, overwrite)


class ScoreCommand(TyperCommand):
    """Files before `--references` are runs, and those after it references."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        before = list(takewhile(lambda word: word.split("=")[0] != "--references", args))
        ctx.meta["further_runs"] = len(self.make_parser(ctx).parse_args(before)[1])
        return super().parse_args(ctx, args)


@app.command(cls=ScoreCommand, context_settings={"allow_extra_args": True})
def score(
    context: typer.Context,
    predictions: Annotated[Path, typer.Argument(help="A table or JSON of ids and captions.")],
    references: Annotated[
        list[Path],
        typer.Option(metavar="FILE...", help="The same, or a dataset's files or folder."),
    ],
    as_json: AsJson = False,
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="Score a submission of paragraphs, as VLTinT does.")
    ] = False,
    video_column: Column = None,
    caption_column: Column = None,
) -> None:
    """Score captions with BLEU, METEOR, ROUGE-L and CIDEr. Give several runs to compare them."""
    from alsonet.commands.score import run_score
    from alsonet.datasets.columns import Columns

    columns = Columns(video=video_column, caption=caption_column)
    with one_line_errors():
        files, count = list(map(Path, context.args)), context.meta["further_runs"]
        runs = [predictions, *files[:count]]
        run_score(runs, [*references, *files[count:]], columns, paragraphs, as_json)


@app.command()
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
    from alsonet.commands.evaluate import run_evaluate
    from alsonet.datasets.columns import Columns

    columns = Columns(video=video_column, caption=caption_column, split=split_column)
    with one_line_errors():
        run_evaluate(folder, model or [GENERAL], split, columns, device, as_json)


@app.command()
def inspect(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Such as data/mine.")],
    as_json: AsJson = False,
    video_column: Column = None,
    caption_column: Column = None,
    split_column: Column = None,
) -> None:
    """Say what a dataset's folder holds, before any long work."""
    from alsonet.commands.inspect import run_inspect
    from alsonet.datasets.columns import Columns

    columns = Columns(video=video_column, caption=caption_column, split=split_column)
    with one_line_errors():
        run_inspect(folder, columns, as_json)


@app.command()
def download(
    dataset: Annotated[Literal["msvd"], typer.Argument(metavar="msvd")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("data/msvd"),
    url: Annotated[str | None, typer.Option(help="A mirror that holds the two files.")] = None,
    captions_only: Annotated[bool, typer.Option("--captions-only", help="No videos.")] = False,
) -> None:
    """Download a dataset's videos and captions."""
    from alsonet.commands.download import run_download

    with one_line_errors():
        run_download(to, url, captions_only)


@app.command()
def bench(
    as_json: AsJson = False,
    rounds: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Repeats of each measurement: 5, or 1 with --videos."),
    ] = None,
    videos: Annotated[
        str | None, typer.Option(metavar="DIR", help="Time captioning these.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="DIR", help="With --videos.")] = None,
    device: Device = None,
    precision: BackbonePrecision = None,
) -> None:
    """Measure the speed of captioning video files; or without them, of training and decoding."""
    from alsonet.commands.bench import run_bench

    with one_line_errors():
        run_bench(videos, model, device, precision, rounds, as_json)

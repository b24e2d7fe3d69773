"""`alsonet caption`. Mistakes in its options are found before any slow work."""

import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import alsonet
from alsonet.captioning.results import MAX_WORKBOOK_VIDEOS, SUBTITLE_WRITERS
from alsonet.cli.options import BackbonePrecision, Device, FrameFolders, VideosOnly
from alsonet.common.errors import InputError, print_error
from alsonet.common.files import sole_writer
from alsonet.decoding.settings import DecoderName
from alsonet.store.model_folder import CONFIG, GENERAL, general_folder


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
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Or a folder, for subtitles.")
    ] = None,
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
    """Caption videos, one line each; or write subtitles for long ones."""
    from alsonet.captioning import outputs
    from alsonet.captioning.loaded_model import find_model
    from alsonet.data.folders import find_videos
    from alsonet.video.pictures import is_picture

    if as_json and form not in (None, "json"):
        raise InputError(f"--json contradicts --format {form}")
    chosen = outputs.choose_format("json" if as_json else form, output)
    target, is_subtitles = (
        outputs.Target(output, chosen, overwrite, model),
        chosen in SUBTITLE_WRITERS,
    )
    found, failures = find_videos(videos, frame_folders, videos_only)
    if is_subtitles or (explain and len(videos) == 1):  # a film, not its poster
        found = [video for video in found if not is_picture(Path(video))] or found
    streams = dict(map(_stream_and_path, features or []))
    if len(found) > 1 and explain:
        raise InputError(f"--explain takes one video, not {len(found)}")
    if is_subtitles and (explain or streams):
        raise InputError(f"--explain and --features are for whole clips, not the format {chosen}")
    if explain and explain == output:
        raise InputError(f"{output}: named by both --explain and --output")
    if chosen == "xlsx" and len(found) > MAX_WORKBOOK_VIDEOS:
        raise InputError(f"{output}: holds at most {MAX_WORKBOOK_VIDEOS} videos; take .csv")
    targets = dict.fromkeys(found, target)
    if is_subtitles and (len(found) > 1 or (output and output.is_dir())):
        targets, output = target.for_each(found, failures), None
    for path in filter(None, [output, explain]):
        outputs.check_output(path, found, overwrite)
    if model == GENERAL:
        find_model(GENERAL)  # its absence is told before torch is imported
    for error in failures:
        print_error(error)
    if not targets:
        raise typer.Exit(bool(failures))

    with sole_writer(output, wait=False) if output else nullcontext():
        with quick_start(model):
            captioner = alsonet.Captioner(model, device=device, int8=int8, precision=precision)
        choices: dict[str, Any] = {"verbs": verb or [], "decoder": decoder}
        if is_subtitles:
            describe = partial(captioner.describe, max_span=max_span, progress=True, **choices)
            outputs.write_subtitles(targets, describe, failures)
        elif explain:
            result = captioner.explain(found[0], explain, features=streams, **choices)
            target.write_captions(videos, found, iter([result]), failures)
        else:
            settings = repr((model, choices, streams, device, int8, precision))
            each = partial(captioner.caption_each, features=streams, **choices)
            with target.resuming(
                found, each, settings, [captioner.folder, *streams.values()]
            ) as outcomes:
                target.write_captions(videos, found, outcomes, failures)
    raise typer.Exit(bool(failures))


def _stream_and_path(text: str) -> tuple[str, Path]:
    stream, _, path = text.partition("=")
    if not path:
        raise InputError(f"--features {text}: write STREAM=PATH, such as motion=clip.npy")
    return stream, Path(path).expanduser()


@contextmanager
def quick_start(model: str) -> Iterator[None]:
    """Shorten the wait while `model` loads, most of which is the import of torch."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()  # what is imported lasts, so collecting only costs time, now and at the exit
    try:
        _open_backbone(model)
        yield
    finally:
        gc.freeze()
        gc.enable()


def _open_backbone(model: str) -> None:
    """On another core. Whatever is wrong with the model is told when it is loaded."""
    from alsonet.features.backbones.int8 import open_int8_early
    from alsonet.store.recipes import Recipe

    folder = general_folder() if model == GENERAL else Path(model)
    with suppress(OSError, ValueError, LookupError, TypeError):
        config = json.loads((folder.expanduser() / CONFIG).read_bytes())
        open_int8_early(Recipe.model_validate(config["features"]["appearance"]))

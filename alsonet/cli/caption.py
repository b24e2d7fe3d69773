"""`alsonet caption`. Mistakes in its options are found before any slow work."""

import json
import sys
from contextlib import nullcontext, suppress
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
from alsonet.store.recipes import Precision, Recipe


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
    precision: BackbonePrecision = None,
    frame_folders: FrameFolders = False,
    videos_only: VideosOnly = False,
) -> None:
    """Caption videos, one line each; or write subtitles for long ones."""
    quick_start(model, device, precision)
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
        if found and is_picture(Path(found[0])):
            raise InputError(f"{videos[0]}: only videos get subtitles, and there is none")
        targets, output = target.for_each(found), None
    for path in filter(None, [output, explain]):
        outputs.check_output(path, found, overwrite)
    if model == GENERAL:
        find_model(GENERAL)  # its absence is told before the videos' faults
    for error in failures:
        print_error(error)
    if not targets:
        raise typer.Exit(bool(failures))

    with sole_writer(output, wait=False) if output else nullcontext():
        captioner = alsonet.Captioner(model, device=device, precision=precision)
        choices: dict[str, Any] = {"verbs": verb or [], "decoder": decoder}
        if is_subtitles:
            describe = partial(captioner.describe, max_span=max_span, progress=True, **choices)
            outputs.write_subtitles(targets, describe, failures)
        elif explain:
            result = captioner.explain(found[0], explain, features=streams, **choices)
            target.write_captions(videos, found, iter([result]), failures)
        else:
            settings = repr((model, choices, streams, device, precision))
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


def quick_start(model: str, device: str | None, precision: Precision | None) -> None:
    """Begin to open the backbone, on another core. A fault of the model is told when it loads."""
    if "torch" in sys.modules or device not in (None, "cpu") or precision == "float32":
        return
    from alsonet.features.backbones.int8 import open_int8_early

    folder = general_folder() if model == GENERAL else Path(model)
    with suppress(OSError, ValueError, LookupError, TypeError):
        config = json.loads((folder.expanduser() / CONFIG).read_bytes())
        open_int8_early(Recipe.model_validate(config["features"]["appearance"]))

"""`alsonet train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from platformdirs import user_cache_path

import alsonet
from alsonet.cli.options import AccelerateConfig
from alsonet.common.errors import InputError
from alsonet.common.records import parse_yaml
from alsonet.common.workers import as_first_process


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
    if general and (folder or start_from):
        raise InputError("--general takes no dataset and no --from; --sources names its text")
    if general and kind != "plus":
        raise InputError("the general model has no distilled form, which needs real video to learn")
    if sources and not general:
        raise InputError("--sources is for --general; a dataset keeps such files in sentences/")
    if not (general or (folder and output)):
        raise InputError("give a dataset's folder and --output; or --general, which needs neither")
    from alsonet.build.settings import ModelSettings, chosen_settings

    settings = dict(map(_setting, changes or []))
    if accelerate_config:
        settings["runtime.accelerate_config"] = str(accelerate_config)
    runtime = ModelSettings.parse(*chosen_settings(config, settings)).runtime
    shared: dict[str, Any] = {"config": config, "settings": settings, "overwrite": overwrite}
    with as_first_process(runtime, user_cache_path("alsonet")):
        if folder and output:
            alsonet.train(
                folder, output, kind=kind, start_from=start_from, retrain=retrain, **shared
            )
        else:
            alsonet.train_general(output, sources=sources, **shared)


def _setting(change: str) -> tuple[str, object]:
    key, equals, value = change.partition("=")
    if not (key and equals):
        raise InputError(f"--set {change}: write KEY=VALUE, such as train.epochs=5")
    return key, parse_yaml(value, f"--set {change}")

"""`alsonet train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from alsonet.building.settings import ModelSettings, chosen_settings
from alsonet.common.errors import InputError
from alsonet.common.records import parse_yaml
from alsonet.training.machines.team import join_the_others


@dataclass(frozen=True)
class Options:
    output: Path | None
    kind: Literal["plus", "distilled"]
    start_from: str | None
    config: Path | None
    changes: Sequence[str]
    overwrite: bool
    retrain: bool
    general: bool
    sources: Path | None
    accelerate_config: Path | None


def run_train(folder: Path | None, options: Options) -> None:
    if options.general and (folder or options.start_from):
        raise InputError("--general takes no dataset and no --from; --sources names its text")
    if options.general and options.kind != "plus":
        raise InputError("the general model has no distilled form, which needs real video to learn")
    if options.sources and not options.general:
        raise InputError("--sources is for --general; a dataset keeps such files in sentences/")
    if not (options.general or (folder and options.output)):
        raise InputError("give a dataset's folder and --output; or --general, which needs neither")
    settings = dict(map(_setting, options.changes))
    if options.accelerate_config:
        settings["runtime.accelerate_config"] = str(options.accelerate_config)
    runtime = ModelSettings.parse(*chosen_settings(options.config, settings)).runtime
    join_the_others(runtime.accelerate_config, ["train", str(folder), str(options.output)])

    shared: dict[str, Any] = {key: getattr(options, key) for key in ("config", "overwrite")}
    if folder and options.output:
        from alsonet.building.road import train

        shared |= {key: getattr(options, key) for key in ("kind", "start_from", "retrain")}
        train(folder, options.output, settings=settings, **shared)
    else:
        from alsonet.building.general import train_general

        train_general(options.output, sources=options.sources, settings=settings, **shared)


def _setting(change: str) -> tuple[str, object]:
    key, equals, value = change.partition("=")
    if not (key and equals):
        raise InputError(f"--set {change}: write KEY=VALUE, such as train.epochs=5")
    return key, parse_yaml(value, f"--set {change}")

"""`alsonet bench`: the speed of captioning files, or of training and decoding."""

import json
from pathlib import Path
from typing import Annotated

import typer

from alsonet.cli.options import AsJson, BackbonePrecision, Device
from alsonet.common.errors import InputError
from alsonet.common.threads import tune_cpu
from alsonet.store.model_folder import GENERAL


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
    from alsonet.captioning.benchmark import run_benchmark, time_captioning
    from alsonet.data.folders import find_videos

    if videos is not None:
        names, failures = find_videos([videos])
        if failures:
            raise failures[0]
        results = time_captioning(
            list(map(Path, names)), model or GENERAL, device, precision, rounds or 1
        )
    elif any(option is not None for option in (videos, model, device, precision)):
        raise InputError("to time captioning, give --videos")
    else:
        tune_cpu()
        results = run_benchmark(rounds=rounds or 5)
    if as_json:
        print(json.dumps(results))
    else:
        print("\n".join(f"{name:<34}{_plain(value)}" for name, value in results.items()))


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(each)}" for name, each in value.items())
    return str(value)

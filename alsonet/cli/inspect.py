"""`alsonet inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from alsonet.cli.options import AsJson, Column
from alsonet.data.columns import Columns

NAMES_SHOWN = 3


def inspect(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Such as data/mine.")],
    as_json: AsJson = False,
    video_column: Column = None,
    caption_column: Column = None,
    split_column: Column = None,
) -> None:
    """Say what a dataset's folder holds, before any long work."""
    from alsonet.build.inspection import inspect_folder

    found = inspect_folder(
        folder, Columns(video=video_column, caption=caption_column, split=split_column)
    )
    print(json.dumps(found) if as_json else describe(found))


def describe(found: dict[str, Any]) -> str:
    """The same, for a person."""
    lines = [f"format: {found['format']}", "", "split   clips  usable  captions  example"]
    for name, split in found["splits"].items():
        counts = f"{split['clips']:>7}{split['usable_clips']:>8}{split['captions']:>10}"
        lines.append(f"{name:<6}{counts}  {(split['example'] or '')[:64]}".rstrip())
    words = ", ".join(f"{name} {value}" for name, value in found["caption_lengths"].items())
    lines += ["", f"words a caption: {words}"]
    if found["categories"]:
        lines.append(f"categories: {found['categories']}")
    for name, stream in found["streams"].items():
        how = f"{stream['width']} wide, from" if stream["width"] else "to be computed from"
        lines.append(f"{name}: {how} {stream['source']}, for {stream['clips']} clips")
    if not found["streams"]:
        lines.append("streams: none; add videos/, appearance.h5 or motion.h5")
    lines.append(f"videos: {found['videos']}")
    for key in ("missing_videos", "videos_without_captions"):
        if names := found[key]:
            more = ", ..." if len(names) > NAMES_SHOWN else ""
            shown = ", ".join(names[:NAMES_SHOWN]) + more
            lines.append(f"{key.replace('_', ' ')}: {len(names)} ({shown})")
    lines += [
        f"unreadable: {cause}" for cause in dict.fromkeys(found["unreadable_videos"].values())
    ]
    lines += [f"note: {note}" for note in found["notes"]]
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

"""Add a general model's captions of some videos to a sheet."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from alsonet.common.errors import InputError, print_error
from alsonet.common.progress import Progress
from alsonet.data.authorship import model_name
from alsonet.data.folders import find_videos
from alsonet.data.subtitles import NoDescription, read_sidecar, sidecars_of
from alsonet.drafting.sheet import DraftSheet
from alsonet.store.recipes import Precision


def add_drafts(
    found: Sequence[Path],
    sheet: DraftSheet,
    *,
    model: str,
    prompt: str,
    count: int,
    frames: int,
    limit: int | None,
    device: str | None,
    precision: Precision,
) -> bool:
    """`count` captions a clip. Says whether every video that was tried got its rows."""
    for video in _described(video for video in found if not sheet.has(video)):
        sheet.add(video, [], model_name(model))  # an empty row asks for that text
    done = [video for video in found if sheet.has(video)]
    videos = [video for video in found if not sheet.has(video)]
    wanted = min(len(videos), max(0, (limit or len(found)) - len(done)))
    if done:
        already = f"{len(done)} of these videos have rows or subtitles already"
        print(f"{sheet.path}: {already}", file=sys.stderr)
    if not wanted:
        return True

    from alsonet.common.devices import usable_device
    from alsonet.drafting.drafter import Drafter, varied
    from alsonet.features.backbones.precision import Compute
    from alsonet.video.emptiness import judge, why_empty
    from alsonet.video.frames import even_frames

    device = usable_device(device)
    drafter = Drafter(model, prompt, Compute.choose(device, precision))
    progress, failures = Progress(varied(videos, done, wanted, device), "drafting", unit="clip"), 0
    for video in progress:
        try:
            pictures = list(even_frames(video, frames))
        except InputError as error:
            progress.clear()
            print_error(error)
            failures += 1
            continue
        if reason := why_empty(map(judge, pictures)):
            progress.clear()
            print(f"note: {video}: no caption, because {reason}", file=sys.stderr)
        captions = [] if reason else drafter.draft(pictures, count)
        sheet.add(video, captions, model_name(model))
    return not failures


def _described(videos: Iterable[Path]) -> Iterator[Path]:
    """Those with subtitles or a text beside them that says what they show."""
    for video, files in sidecars_of(videos).items():
        with suppress(NoDescription):
            read_sidecar(files, video, video.name, lambda _: None)
            yield video


def usable_videos(
    names: Sequence[str], frame_folders: bool, videos_only: bool
) -> tuple[list[Path], list[InputError]]:
    found, failures = find_videos(names, frame_folders, videos_only)
    videos: dict[Path, Path] = {}
    for video in map(Path, found):
        if not os.path.lexists(video):
            failures.append(InputError(f"{video}: no such file"))
        elif not str(video.resolve() / video).isprintable():
            failures.append(InputError(f"{video!a}: a sheet cannot hold this name; rename it"))
        else:
            videos.setdefault(video.resolve(), video)
    return list(videos.values()), failures

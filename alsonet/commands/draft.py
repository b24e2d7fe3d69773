"""`alsonet draft`: add a general model's captions of some videos to a sheet."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from alsonet.commands.caption import find_videos
from alsonet.common.errors import InputError, print_error
from alsonet.drafting.sheet import DraftSheet
from alsonet.store.streams import Precision


@dataclass(frozen=True)
class Options:
    output: Path
    model: str
    prompt: str
    captions: int
    frames: int
    limit: int | None
    device: str | None
    precision: Precision


def run_draft(names: Sequence[str], options: Options) -> bool:
    """Whether every video that was tried got its rows."""
    sheet, (ids, failures) = DraftSheet(options.output), _ids(names)
    for error in failures:
        print_error(error)
    done = [video for video in ids if sheet.has(video)]
    videos = [video for video in ids if not sheet.has(video)]
    count = min(len(videos), max(0, (options.limit or len(ids)) - len(done)))
    if done:
        print(f"{options.output}: has {len(done)} of these videos already", file=sys.stderr)
    if not count:
        return not failures

    from alsonet.common.devices import usable_device
    from alsonet.drafting.drafter import Drafter
    from alsonet.drafting.variety import varied
    from alsonet.video.arithmetic import Compute
    from alsonet.video.frames import even_frames

    device = str(usable_device(options.device))
    drafter = Drafter(options.model, options.prompt, Compute.choose(device, options.precision))
    signature = (
        Path(options.model).resolve().name if Path(options.model).exists() else options.model
    )
    progress = tqdm(varied(videos, done, count, device), "drafting", unit="clip")
    for video in progress:
        try:
            frames = list(even_frames(video, options.frames))
        except InputError as error:
            progress.clear()
            print_error(error)
            failures.append(error)
        else:
            sheet.add(ids[video], drafter.draft(frames, options.captions), signature)
    return not failures


def _ids(names: Sequence[str]) -> tuple[dict[Path, str], list[InputError]]:
    """Each video's path below the one folder that was named, or else its path as it was found."""
    found, failures = find_videos(names)
    root, ids = Path(names[0]), {}
    for video in map(Path, found):
        key = video.relative_to(root) if len(names) == 1 and video != root else video
        if not video.exists():
            failures.append(InputError(f"{video}: no such file"))
        elif not str(key).isprintable():
            failures.append(InputError(f"{video!a}: a sheet cannot hold this name; rename it"))
        else:
            ids[video] = key.as_posix()
    return ids, failures

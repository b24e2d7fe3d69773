"""A dataset's videos that have no caption. They show a distilled model what it will meet."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from alsonet.building.workspace import Workspace
from alsonet.common.errors import InputError, print_warning
from alsonet.common.progress import Progress
from alsonet.common.thinning import evenly_spaced
from alsonet.datasets.columns import Columns
from alsonet.datasets.copies import with_splits
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.sources import dataset_sources
from alsonet.extraction.computed import compute_streams
from alsonet.extraction.identity import video_content
from alsonet.store.features import Features, Stream
from alsonet.store.inventory import NO_CAPTIONS, Inventory
from alsonet.store.learned import Learned, content_print


@dataclass(frozen=True)
class Uncaptioned:
    clips: list[dict[str, np.ndarray]] = field(default_factory=list)  # each stream's vectors
    prints: list[str] = field(default_factory=list)

    def take(self, stream: str, frames: int) -> Iterator[np.ndarray]:
        for clip in self.clips:
            yield Stream.of([clip[stream]]).take(np.array([0]), frames, None)


def read_uncaptioned(
    space: Workspace, columns: Columns, features: Features, most: int
) -> Uncaptioned:
    """None if a stream was imported. A copy of a validation or test clip is left out."""
    inventory, recipes = Inventory.load(space.inventory), features.recipes
    names = evenly_spaced(inventory.left_out.get(NO_CAPTIONS, []), most)
    if not names or any(recipes[stream].file for stream in features.widths):
        return Uncaptioned()
    clips = read_annotations(space.data, columns).clips
    scored = (clip for clip in with_splits(clips, inventory.moved) if clip.split != "train")
    held_out = Learned.of(each for clip in scored for each in inventory.prints.get(clip.name, ()))
    videos, prints = dataset_sources(space.data, clips), {}
    for name in Progress(names, "finding copies", unit="clip"):
        with suppress(OSError, InputError):
            prints[name] = content_print(video_content(videos[name]))
    usable = {name: videos[name] for name in prints if not held_out.knows([prints[name]])}
    own = {stream: recipes[stream] for stream in features.widths}
    _, files, failures = compute_streams(own, usable, space.cache)
    if unreadable := [name for name in names if name not in prints or name in failures]:
        print_warning(
            f"{videos[unreadable[0]]}: cannot be read; {len(unreadable)} such video(s) with no"
            " caption are left out"
        )
    kept = [name for name in usable if name not in failures]
    vectors = [{stream: np.load(files[stream][name]) for stream in own} for name in kept]
    return Uncaptioned(vectors, [prints[name] for name in kept])

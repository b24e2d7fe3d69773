"""Keep a model from being scored on a clip that it learned, under any name."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from alsonet.data.clips import SPLITS, Annotations, Clip, Split
from alsonet.store.learned import Learned, caption_prints, parse_print
from alsonet.store.workspace import Inventory

COPIED, INHERITED = "a copy in another split", "a copy that the starting model learned"

Prints = Mapping[str, Sequence[str]]  # by clip, of those that have a video or features


@dataclass(frozen=True)
class Separation:
    moved: dict[str, Split]  # the clips that join a copy in its split
    unscored: dict[str, list[str]]  # reason -> the val and test clips that are left out
    has_spent_val: bool = False  # the starting model has learned some of the validation clips

    def apply(self, clips: Iterable[Clip]) -> list[Clip]:
        left_out = {name for names in self.unscored.values() for name in names}
        return [clip for clip in with_splits(clips, self.moved) if clip.name not in left_out]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{len(names)} val or test clip(s), such as '{names[0]}', have {reason}, and are left"
            " out of the scores"
            for reason, names in self.unscored.items()
        ]
        if self.moved:
            notes.append(f"{len(self.moved)} clip(s) take the split of a copy of theirs")
        return notes


def separate(annotations: Annotations, prints: Prints, start: Learned | None = None) -> Separation:
    """Copies share a split where the reader chose it. Else the later split's copy is left out."""
    start = with_copies(start or Learned(), annotations.clips, prints)
    moved = _joining_copies(annotations, prints)
    clips = with_splits(annotations.clips, moved)
    unscored: dict[str, list[str]] = {}
    earlier = [clip for clip in clips if clip.split == "train"]
    for split in SPLITS[1:]:
        own = [clip for clip in clips if clip.split == split]
        seen = Learned.of(each for clip in earlier for each in prints_to_keep(clip, prints))
        for clip in own:
            sought = prints_to_seek(clip, prints)
            if clip.name in prints and seen.knows(sought):
                unscored.setdefault(COPIED, []).append(clip.name)
            elif start.knows(sought) and clip.name in annotations.movable:
                moved[clip.name] = "train"
            elif start.knows(sought):
                unscored.setdefault(INHERITED, []).append(clip.name)
        earlier += own
    spent = (c for c in clips if c.split == "val" and start.knows(prints_to_seek(c, prints)))
    return Separation(moved, unscored, any(spent))


def with_copies(learned: Learned, clips: Iterable[Clip], prints: Prints) -> Learned:
    """Adds the content of the clips that it knows by their captions, so it knows their copies."""
    if not learned.prints:
        return learned
    known = (clip for clip in clips if learned.knows(prints_to_seek(clip, {})))
    return Learned.of([*learned.prints, *(p for clip in known for p in prints.get(clip.name, ()))])


def with_splits(clips: Iterable[Clip], moved: Mapping[str, Split]) -> list[Clip]:
    return [replace(c, split=moved[c.name]) if c.name in moved else c for c in clips]


def usable_clips(annotations: Annotations, inventory: Inventory) -> list[Clip]:
    usable = set(inventory.usable)
    return [c for c in with_splits(annotations.clips, inventory.moved) if c.name in usable]


def count_copies(annotations: Annotations, inventory: Inventory) -> dict[str, int]:
    """How many clips of each split were left out of its scores."""
    names = {name for reason in (COPIED, INHERITED) for name in inventory.left_out.get(reason, ())}
    clips = with_splits(annotations.clips, inventory.moved)
    return dict(Counter(clip.split for clip in clips if clip.name in names))


def prints_to_keep(clip: Clip, prints: Prints) -> list[str]:
    """What a model stores of a clip that it learns."""
    return list(prints.get(clip.name) or caption_prints([clip.name], clip.captions))


def prints_to_seek(clip: Clip, prints: Prints) -> list[str]:
    """All that a model might have stored of it, with its video or without."""
    return [*prints.get(clip.name, ()), *caption_prints(clip.names, clip.captions)]


def _joining_copies(annotations: Annotations, prints: Prints) -> dict[str, Split]:
    """A file's copies follow the one that the user placed, or else the one of the shortest name."""
    by_content: dict[str, list[Clip]] = {}
    for clip in annotations.clips:
        if own := prints.get(clip.name):
            by_content.setdefault(parse_print(own[0])[0], []).append(clip)

    def file_of(clip: Clip) -> str:
        return clip.video or clip.name

    def precedence(clip: Clip) -> tuple[int, int, str]:
        placed = len(SPLITS) if clip.name in annotations.movable else SPLITS.index(clip.split)
        return placed, len(file_of(clip)), file_of(clip)

    moved: dict[str, Split] = {}
    for clips in by_content.values():
        first = min(clips, key=precedence)
        followers = [
            c for c in clips if file_of(c) != file_of(first) and c.name in annotations.movable
        ]
        # The spans of one video can lie in two splits, if it is all that the dataset has.
        others = [c for c in clips if file_of(c) == file_of(first) and c.split != first.split]
        apart = Learned.of(prints[clip.name][0] for clip in others)
        for clip in followers:
            split = others[0].split if apart.knows(prints[clip.name]) else first.split
            if split != clip.split:
                moved[clip.name] = split
    return _refilled(annotations, moved, by_content.values())


def _refilled(
    annotations: Annotations, moved: dict[str, Split], groups: Iterable[Sequence[Clip]]
) -> dict[str, Split]:
    """If joining has drained val or test, groups of copies leave training until it is half full."""
    before = Counter(clip.split for clip in annotations.clips)
    after = Counter(clip.split for clip in with_splits(annotations.clips, moved))
    spare = [
        group
        for group in groups
        if any(clip.name in moved for clip in group) and len(group) < after["train"] / 3
        if all(
            c.name in annotations.movable and c.split == "train" for c in with_splits(group, moved)
        )
    ]
    for split in SPLITS[1:]:
        while spare and after[split] < before[split] / 2:
            group = spare.pop()
            moved |= {clip.name: split for clip in group}
            after[split] += len(group)
    return {
        c.name: moved[c.name] for c in annotations.clips if moved.get(c.name, c.split) != c.split
    }

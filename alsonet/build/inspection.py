"""What a dataset's folder holds, found without any long work."""

from collections import deque
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import Any

from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.data.clips import SPLITS, Annotations, Clip, labelling_notes
from alsonet.data.collections import read_dataset
from alsonet.data.columns import Columns
from alsonet.data.copies import separate, with_splits
from alsonet.data.folders import Listing, find_import, videos_folder
from alsonet.data.name_matching import dataset_sources, match_clips, names_in, without_captions
from alsonet.data.sentences import SENTENCES
from alsonet.data.tokens import tokenise
from alsonet.features.extract import choose_recipes, shortfalls
from alsonet.features.identity import clip_prints
from alsonet.features.imported import ImportedStream
from alsonet.features.settings import ExtractSettings
from alsonet.video.files import read_footage
from alsonet.video.frames import even_frames

FRAMES_TRIED = 8  # damage to any of them has the whole video judged, as in extraction


def inspect_folder(folder: Path, columns: Columns) -> dict[str, Any]:
    """A clip is usable if the default settings would find every stream for it."""
    annotations, settings = read_dataset(folder, columns), ExtractSettings()
    separation = separate(annotations, clip_prints(folder, annotations))
    clips = with_splits(annotations.clips, separation.moved)
    copies = [name for names in separation.unscored.values() for name in names]
    on_disk, root = dataset_sources(folder, clips), videos_folder(folder)
    videos = {clip: on_disk[name] for clip, name in names_in(clips, on_disk).items()}
    unreadable = _unreadable(videos, {clip.name: clip.span for clip in clips if clip.span})

    has_input = on_disk or any(find_import(folder, stream) for stream in settings.choices)
    streams, usable = {}, {clip.name for clip in clips} if has_input else set()
    if annotations.format == SENTENCES:
        usable = {clip.name for clip in clips}
        streams["appearance"] = {"source": "text", "width": None, "clips": len(clips)}
        has_input = False
    for stream in choose_recipes(folder, settings, on_disk.values()) if has_input else ():
        found: Collection[str] = videos.keys() - unreadable.keys()
        source, width = "videos", None  # the backbone decides
        if path := find_import(folder, stream):
            source, (found, width) = path.name, _imported(path, annotations, settings)
        streams[stream] = {"source": source, "width": width, "clips": len(found)}
        usable.intersection_update(found)
    usable.difference_update(copies)

    lengths = [len(tokenise(caption)) for clip in clips for caption in clip.captions]
    too_few = [
        f"too few to train: {count} usable {name} clip(s), where {fewest} are needed"
        for name, count, fewest in shortfalls([clip for clip in clips if clip.name in usable])
    ]
    not_taken = Listing(root).passed_over(on_disk.values())
    return {
        "format": annotations.format,
        "splits": {name: _split([c for c in clips if c.split == name], usable) for name in SPLITS},
        "caption_lengths": {
            "min": min(lengths),
            "median": median(lengths),
            "mean": round(mean(lengths), 1),
            "max": max(lengths),
        },
        "categories": len({clip.category for clip in clips} - {None}),
        "streams": streams,
        "videos": len(set(on_disk.values())),
        "missing_videos": [
            c.name for c in clips if c.name not in videos and annotations.format != SENTENCES
        ],
        "unreadable_videos": unreadable,
        "videos_without_captions": without_captions(clips, on_disk),
        "copies": copies,
        "notes": [
            *annotations.notes,
            *separation.notes,
            *labelling_notes(clips),
            *filter(None, [not_taken]),
            *too_few,
        ],
    }


def _split(clips: Sequence[Clip], usable: set[str]) -> dict[str, object]:
    return {
        "clips": len(clips),
        "usable_clips": sum(clip.name in usable for clip in clips),
        "captions": sum(len(clip.captions) for clip in clips),
        "example": clips[0].captions[0] if clips else None,
    }


def _unreadable(videos: dict[str, Path], spans: dict[str, tuple[float, float]]) -> dict[str, str]:
    clips: dict[Path, list[str]] = {}
    for clip, path in videos.items():
        clips.setdefault(path, []).append(clip)
    causes: dict[str, str] = {}
    for path, own in Progress(clips.items(), "checking videos", unit="video"):
        try:
            deque(even_frames(path, FRAMES_TRIED), maxlen=0)
            if parts := {clip: spans[clip] for clip in own if clip in spans}:
                footage = read_footage(path)
                outside = {c: span for c, span in parts.items() if not footage.timeline.place(span)}
                causes |= {clip: str(footage.outside(span)) for clip, span in outside.items()}
        except InputError as error:
            causes |= dict.fromkeys(own, str(error))
    return causes


def _imported(
    path: Path, annotations: Annotations, settings: ExtractSettings
) -> tuple[Collection[str], int | None]:
    """The clips that have features, after the checks that the pipeline makes; and their width."""
    with ExitStack() as closing:
        stream = ImportedStream(path, settings.max_imported_rows, closing)
        keys = match_clips(annotations, stream.entries, path)
        for key in Progress(keys.values(), f"checking {path.name}", unit="clip"):
            stream.read(key)
    return keys.keys(), stream.width

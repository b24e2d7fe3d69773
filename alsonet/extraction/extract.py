"""Build a dataset's feature store from its videos and imported streams."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from alsonet.common.errors import InputError, print_error
from alsonet.datasets.clip import SPLITS, Clip
from alsonet.datasets.folder import files_by_clip, read_clips
from alsonet.datasets.names import VIDEO_SUFFIXES
from alsonet.extraction.computed import compute_stream
from alsonet.extraction.imported import ImportedStream, find_import
from alsonet.extraction.settings import AUTO, NONE, ExtractSettings
from alsonet.store.features import Recipe, write_features
from alsonet.store.inventory import Inventory
from alsonet.video.embedding import FLOW

DEFAULT_BACKBONES = {"appearance": "google/siglip-base-patch16-224", "motion": FLOW}


def extract(folder: Path, settings: ExtractSettings, store: Path, cache: Path) -> Inventory:
    """Write `store` for the clips that have captions and every stream. `folder` is only read."""
    clips = read_clips(folder)
    videos = files_by_clip(folder / "videos", VIDEO_SUFFIXES)
    recipes = choose_recipes(folder, settings, has_videos=bool(videos))
    with ExitStack() as closing:
        imports = {
            stream: ImportedStream(path, recipe.rows, closing)
            for stream, recipe in recipes.items()
            if recipe.backbone is None and (path := find_import(folder, stream))
        }
        keys = {
            stream: _match(clips, found.entries, found.path) for stream, found in imports.items()
        }
        if len(imports) < len(recipes):
            keys = {"video": _match(clips, videos, folder / "videos"), **keys}
        on_disk = set(videos).union(*(found.entries for found in imports.values()))
        left_out = {"no captions": sorted(on_disk - {n for clip in clips for n in clip.names})}
        for source, found in keys.items():
            left_out[f"no {source}"] = [clip.name for clip in clips if clip.name not in found]
            clips = [clip for clip in clips if clip.name in found]
        _require_every_split(clips, folder)
        for stream, imported in imports.items():  # find bad features before the slow work
            for clip in clips:
                imported.read(keys[stream][clip.name])

        paths = {c.name: videos[name] for c in clips for name in c.names if name in videos}
        cached, unreadable = _compute(recipes, paths, cache, settings.skip_unreadable)
        left_out["an unreadable video"] = unreadable
        clips = [clip for clip in clips if clip.name not in unreadable]
        _require_every_split(clips, folder)

        def read_rows(stream: str, clip: str) -> np.ndarray:
            if stream in imports:
                return imports[stream].read(keys[stream][clip])
            return np.asarray(np.load(cached[stream][clip]))

        usable = [clip.name for clip in clips]
        write_features(store, usable, recipes, read_rows)
    return Inventory(
        usable=usable,
        left_out={reason: names for reason, names in left_out.items() if names},
        videos={name: paths[name] for name in usable if name in paths},
    )


def choose_recipes(folder: Path, settings: ExtractSettings, has_videos: bool) -> dict[str, Recipe]:
    recipes = {}
    for stream, choice in {"appearance": settings.appearance, "motion": settings.motion}.items():
        if choice == AUTO and find_import(folder, stream):
            recipes[stream] = Recipe(backbone=None, rows=settings.max_imported_rows)
        elif choice != NONE and has_videos:
            backbone = DEFAULT_BACKBONES[stream] if choice == AUTO else choice
            if backbone != FLOW and Path(backbone).is_dir():  # so that a model finds it anywhere
                backbone = str(Path(backbone).resolve())
            size = settings.image_size if stream == "appearance" else None
            recipes[stream] = Recipe(backbone=backbone, rows=settings.rows, image_size=size)
        elif choice not in (AUTO, NONE):
            raise InputError(f"{folder / 'videos'}: holds no videos, which {choice} needs")
    if not recipes:
        raise InputError(f"{folder}: has no stream; it needs videos/, appearance.h5 or motion.h5")
    return recipes


def _match(clips: Sequence[Clip], available: Collection[str], source: Path) -> dict[str, str]:
    """Clip name -> the name that it has in `source`."""
    found = {clip.name: name for clip in clips for name in clip.names if name in available}
    if not found:
        example = f"'{min(available)}'" if available else "nothing"
        raise InputError(f"{source}: matches no clip; it holds {example}, not '{clips[0].name}'")
    return found


def _compute(
    recipes: Mapping[str, Recipe], videos: Mapping[str, Path], cache: Path, skip_unreadable: bool
) -> tuple[dict[str, dict[str, Path]], list[str]]:
    cached: dict[str, dict[str, Path]] = {}
    failures: dict[str, InputError] = {}
    for stream, recipe in recipes.items():
        if recipe.backbone is not None:
            readable = {clip: path for clip, path in videos.items() if clip not in failures}
            cached[stream], new_failures = compute_stream(recipe, readable, cache)
            failures |= new_failures
    if failures and not skip_unreadable:
        *others, last = failures.values()
        for error in others:
            print_error(error)
        raise InputError(f"{last}; mend it, or set extract.skip_unreadable in params.yaml")
    return cached, list(failures)


def _require_every_split(clips: Sequence[Clip], folder: Path) -> None:
    for split in SPLITS:
        if not any(clip.split == split for clip in clips):
            raise InputError(f"{folder}: no {split} clip has both captions and every stream")

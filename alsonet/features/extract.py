"""Build a dataset's feature store from its videos and imported streams."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from alsonet.common.errors import InputError, print_error, print_warning
from alsonet.common.progress import Progress
from alsonet.common.workers import RuntimeSettings
from alsonet.data.clips import Annotations, Clip
from alsonet.data.collections import read_dataset
from alsonet.data.columns import Columns
from alsonet.data.copies import separate
from alsonet.data.folders import Listing, find_import, videos_folder
from alsonet.data.name_matching import clip_sources, dataset_sources, match_clips, without_captions
from alsonet.data.sentences import SENTENCES
from alsonet.features.computed import compute_streams
from alsonet.features.identity import clip_prints
from alsonet.features.imported import ImportedStream, check_claim
from alsonet.features.settings import AUTO, ExtractSettings, computed_recipe
from alsonet.store.features import write_features
from alsonet.store.recipes import CATEGORY, NONE, Recipe
from alsonet.store.workspace import NO_CAPTIONS, Inventory, StartingPoint, Workspace
from alsonet.video.pictures import is_still
from alsonet.video.reading import Part

FEWEST_CLIPS = {"train": 2, "val": 2}  # CIDEr, which picks the epoch, is 0 on one clip


def make_features(space: Workspace) -> None:
    """The step `extract`. It does not count `runtime` as an input, which changes no feature."""
    annotations = read_dataset(space.data, Columns.load(space.settings("columns")))
    for note in annotations.notes:
        print(f"note: {note}")
    settings = ExtractSettings.load(space.settings("extract"))
    runtime = RuntimeSettings.load(space.settings("runtime"))
    start = StartingPoint.load(space.start)
    inventory = extract(
        space.data, annotations, settings, space.features, space.cache, runtime, start
    )
    inventory.save(space.inventory)
    print(
        f"{space.name}: {len(inventory.usable)} usable clips",
        *inventory.report(space.inventory),
        sep="\n",
    )


def extract(
    folder: Path,
    annotations: Annotations,
    settings: ExtractSettings,
    store: Path,
    cache: Path,
    runtime: RuntimeSettings | None = None,
    start: StartingPoint | None = None,
) -> Inventory:
    """Write `store` for the clips that have captions and every stream. `folder` is only read."""
    clips = annotations.clips
    if any(clip.paragraphs for clip in clips):
        raise InputError(
            f"{folder}: {annotations.format} describes long videos event by event,"
            " so list it under `paragraph_datasets`, or use `make paragraph`"
        )
    start, prints = start or StartingPoint(), clip_prints(folder, annotations)
    separation = separate(annotations, prints, start.learned)
    annotations = replace(annotations, clips=separation.apply(clips))
    # Where the starting model has learned the validation clips, training does without a score.
    require = partial(require_enough, folder=folder, needs_val=not separation.has_spent_val)
    if separation.unscored:
        require(annotations.clips, because=f" ({separation.notes[0]})")
    found = _extract(folder, annotations, clips, settings, store, cache, runtime, start, require)
    known = {"prints": prints, "moved": separation.moved}
    return found.model_copy(update=known | {"left_out": found.left_out | separation.unscored})


def _extract(
    folder: Path,
    annotations: Annotations,
    annotated: Sequence[Clip],
    settings: ExtractSettings,
    store: Path,
    cache: Path,
    runtime: RuntimeSettings | None,
    start: StartingPoint,
    require: Callable[[Sequence[Clip]], None],
) -> Inventory:
    """`annotated` also has the copies that are left out."""
    clips = annotations.clips
    if settings.from_text or annotations.format == SENTENCES:
        from alsonet.features.text_features import extract_from_text  # slow to import

        name = settings.auto_appearance if settings.appearance == AUTO else settings.appearance
        recipe = computed_recipe("appearance", name, settings)
        start.require_alike({"appearance": recipe})
        return extract_from_text(folder, annotations, recipe, store, cache)
    videos, root = dataset_sources(folder, annotated), videos_folder(folder)
    if note := Listing(root).passed_over(videos.values()):
        print_warning(note)
    recipes = choose_recipes(folder, settings, videos.values())
    start.require_alike(recipes)
    with ExitStack() as closing:
        imports = {
            stream: ImportedStream(path, settings.max_imported_rows, closing)
            for stream, recipe in recipes.items()
            if recipe.file and (path := find_import(folder, stream))
        }
        keys = {s: match_clips(annotations, each.entries, each.path) for s, each in imports.items()}
        if len(imports) < len(recipes):
            keys = {"video": match_clips(annotations, videos, root), **keys}
        on_disk = set(videos).union(*(found.entries for found in imports.values()))
        left_out = {NO_CAPTIONS: without_captions(annotated, on_disk)}
        for source, found in keys.items():
            left_out[f"no {source}"] = [clip.name for clip in clips if clip.name not in found]
            clips = [clip for clip in clips if clip.name in found]
        require(clips)
        if "video" in keys:  # find bad features before the slow work
            for stream, imported in imports.items():
                for clip in Progress(clips, f"checking {stream}", unit="clip"):
                    imported.read(keys[stream][clip.name])

        paths = clip_sources(clips, videos)
        for stream in (stream for stream in imports if recipes[stream].backbone):
            named = {keys[stream][clip]: source for clip, source in paths.items()}
            recipes[stream] = check_claim(stream, recipes[stream], imports[stream], named)
        computed = {stream: recipe for stream, recipe in recipes.items() if stream not in imports}
        computed, cached, failures = compute_streams(computed, paths, cache, runtime)
        recipes |= computed
        start.require_alike(recipes)  # now with their commits
        check_failures(failures, settings.skip_unreadable)
        left_out["an unreadable video"] = list(failures)
        clips = [clip for clip in clips if clip.name not in failures]
        require(clips)
        categories = _category_vectors(clips) if settings.categories else {}
        if categories:
            recipes[CATEGORY] = Recipe(backbone=None, rows=1)

        def read_vectors(stream: str, clip: str) -> np.ndarray:
            if stream in imports:
                return imports[stream].read(keys[stream][clip])
            return categories[clip] if stream == CATEGORY else np.load(cached[stream][clip])

        usable = [clip.name for clip in clips]
        write_features(store, usable, recipes, read_vectors)
    kept = {name: paths[name] for name in usable if name in paths}
    return Inventory(
        usable=usable,
        left_out={reason: names for reason, names in left_out.items() if names},
        videos={name: each.path if isinstance(each, Part) else each for name, each in kept.items()},
        spans={name: each.span for name, each in kept.items() if isinstance(each, Part)},
    )


def choose_recipes(
    folder: Path, settings: ExtractSettings, videos: Collection[Path]
) -> dict[str, Recipe]:
    recipes, nothing_moves = {}, all(map(is_still, videos))
    for stream, (choice, fallback) in settings.choices.items():
        if choice == AUTO and (path := find_import(folder, stream)):
            recipe = Recipe(backbone=None, rows=settings.max_imported_rows)
            if maker := getattr(settings, f"imported_{stream}"):
                recipe = computed_recipe(stream, maker, settings).model_copy(
                    update={"merge_tokens": 0, "alike_frames": 1}
                )
            recipes[stream] = recipe.model_copy(update={"file": path.name})
        elif choice == AUTO and stream == "motion" and nothing_moves:
            continue
        elif choice != NONE and videos:
            recipes[stream] = computed_recipe(
                stream, fallback if choice == AUTO else choice, settings
            )
        elif choice not in (AUTO, NONE):
            raise InputError(f"{folder / 'videos'}: holds no videos, which {choice} needs")
    if not recipes:
        raise InputError(
            f"{folder}: has no stream; it needs videos/, appearance.h5 or motion.h5,"
            " or else the setting extract.from_text"
        )
    return recipes


def check_failures(failures: Mapping[str, InputError], skip_unreadable: bool) -> None:
    if failures and not skip_unreadable:
        *others, last = dict.fromkeys(failures.values())  # a video's spans share their error
        for error in others:
            print_error(error)
        raise InputError(
            f"{last}; mend it, or leave it out with the setting extract.skip_unreadable"
        )


def _category_vectors(clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    """One-hot vectors over the training clips' categories. Any other clip gets them all, evenly."""
    known = sorted({c.category for c in clips if c.split == "train" and c.category is not None})
    vectors = {category: np.eye(1, len(known), place) for place, category in enumerate(known)}
    if not vectors:
        return {}
    unknown = np.full((1, len(known)), 1 / len(known))
    return {
        c.name: unknown if c.category is None else vectors.get(c.category, unknown) for c in clips
    }


def shortfalls(clips: Sequence[Clip]) -> list[tuple[str, int, int]]:
    """Each split that is too small to train with, its number of clips, and the number needed."""
    return [
        (split, count, fewest)
        for split, fewest in FEWEST_CLIPS.items()
        if (count := sum(clip.split == split for clip in clips)) < fewest
    ]


def require_enough(
    clips: Sequence[Clip], folder: Path, because: str = "", needs_val: bool = True
) -> None:
    if short := [each for each in shortfalls(clips) if needs_val or each[0] != "val"]:
        split, count, fewest = short[0]
        raise InputError(
            f"{folder}: {count} {split} clip(s) have both captions and every stream{because}, but"
            f" training needs {fewest}; add clips, or mark some as {split} in a split column"
        )

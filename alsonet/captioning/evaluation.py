"""Caption a dataset's clips with any models, and score those that none of them has learned."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from alsonet.captioning.captioner import Captioner
from alsonet.captioning.loaded_model import find_model
from alsonet.common.errors import InputError, print_warning
from alsonet.common.progress import Progress
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Annotations, Clip, labelling_notes
from alsonet.data.columns import Columns
from alsonet.data.copies import Prints, prints_to_seek, separate, with_copies, with_splits
from alsonet.data.folders import find_import, videos_folder
from alsonet.data.name_matching import clip_sources, dataset_sources, match_clips
from alsonet.evaluation.java import require_java
from alsonet.evaluation.predictions import compare_systems
from alsonet.features.identity import clip_prints
from alsonet.features.imported import ImportedStream
from alsonet.plus.texts import learned_by
from alsonet.store.learned import Learned
from alsonet.video.reading import Part


def evaluate_models(
    folder: Path, models: Sequence[str], split: str, columns: Columns, device: str | None
) -> dict[str, dict[str, float]]:
    """Each model's scores, with their intervals."""
    require_java()
    annotations = read_annotations(folder, columns)
    if any(clip.paragraphs for clip in annotations.clips):
        raise InputError(f"{folder}: describes long videos event by event, and not short clips")
    prints = clip_prints(folder, annotations)
    separation = separate(annotations, prints)
    placed = with_splits(annotations.clips, separation.moved)
    wanted = [clip for clip in placed if split in ("all", clip.split)]
    captioners = {model: Captioner(model, device=device) for model in models}
    inputs = {model: _inputs(folder, annotations, model, c) for model, c in captioners.items()}
    usable = [clip for clip in wanted if all(clip.name in found for found, _ in inputs.values())]
    records = {model: learned_by(find_model(model, whole=True)) for model in models}
    unseen = _not_learned(usable, annotations, prints, records, split)
    clips = separation.apply(unseen)
    kind = "clip(s)" if split == "all" else f"{split} clip(s)"
    others = {"were learned in training": len(usable) - len(unseen)}
    others["are copies of another split's"] = len(unseen) - len(clips)
    others["have no input"] = len(wanted) - len(usable)
    left_out = "".join(f"; {count} more {why}" for why, count in others.items() if count)
    if len(clips) < 2:
        hint = "" if split == "all" else f"; --split all takes all {len(annotations.clips)}"
        raise InputError(
            f"{folder}: has {len(clips)} usable {kind}, and CIDEr needs 2{left_out or hint}"
        )
    print(f"{folder}: scoring {len(clips)} {kind}{left_out}", file=sys.stderr)
    for note in labelling_notes(clips):
        print(f"note: {note}", file=sys.stderr)
    systems = {model: _caption(model, captioners[model], clips, *inputs[model]) for model in inputs}
    references = {clip.name: clip.references for clip in clips}
    counts = {"clips": len(clips)}
    if None not in records.values():
        counts["learned_clips"] = len(usable) - len(unseen)
    results = compare_systems(systems, references)
    return {model: scores | counts for model, scores in results.items()}


def _not_learned(
    clips: list[Clip],
    annotations: Annotations,
    prints: Prints,
    records: Mapping[str, Learned | None],
    split: str,
) -> list[Clip]:
    """By any of the models, so that all are scored on the same clips.

    A model with no record may have learned the training clips, even those that have since joined
    a copy in another split. So those count as learned, unless training clips were asked for.
    """
    for model, learned in records.items():
        if learned is None:
            print_warning(f"{model}: does not record its training clips, so the score may use some")
            is_held_out = split in ("val", "test")
            assumed = (c.name for c in annotations.clips if c.split == "train" and is_held_out)
            learned = Learned.of(each for name in assumed for each in prints.get(name, ()))
        learned = with_copies(learned, annotations.clips, prints)
        clips = [clip for clip in clips if not learned.knows(prints_to_seek(clip, prints))]
    return clips


def _inputs(
    folder: Path, annotations: Annotations, model: str, captioner: Captioner
) -> tuple[dict[str, Path | Part], dict[str, Path]]:
    """The path of each clip that has every stream, and the files of the imported streams."""
    imports, names = {}, []
    for stream in (name for name, backbone in captioner.streams.items() if backbone is None):
        if (path := find_import(folder, stream)) is None:
            raise InputError(f"{folder}: has no {stream}.h5 or {stream}/, which {model} needs")
        with ExitStack() as closing:
            names.append(match_clips(annotations, ImportedStream(path, 1, closing).entries, path))
        imports[stream] = path
    if len(imports) == len(captioner.streams):  # then a path only names its clip
        paths: dict[str, Path | Part] = {clip: Path(name) for clip, name in names[0].items()}
    else:
        videos, root = dataset_sources(folder, annotations.clips), videos_folder(folder)
        match_clips(annotations, videos, root)
        paths = clip_sources(annotations.clips, videos)
    return {clip: path for clip, path in paths.items() if all(clip in n for n in names)}, imports


def _caption(
    model: str,
    captioner: Captioner,
    clips: Sequence[Clip],
    paths: dict[str, Path | Part],
    imports: dict[str, Path],
) -> dict[str, str]:
    outcomes = captioner.caption_each([paths[clip.name] for clip in clips], features=imports)
    captions = {}
    progress = Progress(clips, model, unit="clip")
    for clip, outcome in zip(progress, outcomes, strict=True):
        if isinstance(outcome, InputError):
            raise outcome
        captions[clip.name] = outcome.caption
    return captions

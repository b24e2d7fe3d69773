"""`alsonet evaluate`: caption a dataset's clips with any models, and score them."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from alsonet.captioning.captioner import Captioner
from alsonet.commands.score import print_comparison, require_scorer
from alsonet.common.errors import InputError
from alsonet.datasets.clip import Annotations, Clip, labelling_notes
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.settings import Columns
from alsonet.datasets.sources import dataset_sources
from alsonet.extraction.imported import ImportedStream, find_import
from alsonet.extraction.matching import clip_sources, match_clips
from alsonet.video.reading import Part


def run_evaluate(
    folder: Path,
    models: Sequence[str],
    split: str,
    columns: Columns,
    device: str | None,
    as_json: bool,
) -> None:
    require_scorer()
    from alsonet.evaluation.java import require_java
    from alsonet.evaluation.predictions import compare_systems

    require_java()
    annotations = read_annotations(folder, columns)
    if any(clip.paragraphs for clip in annotations.clips):
        raise InputError(f"{folder}: describes long videos event by event, and not short clips")
    wanted = [clip for clip in annotations.clips if split in ("all", clip.split)]
    captioners = {model: Captioner(model, device=device) for model in models}
    inputs = {model: _inputs(folder, annotations, model, c) for model, c in captioners.items()}
    clips = [clip for clip in wanted if all(clip.name in found for found, _ in inputs.values())]
    kind = "clip(s)" if split == "all" else f"{split} clip(s)"
    if len(clips) < 2:
        hint = "" if split == "all" else f"; --split all takes all {len(annotations.clips)}"
        raise InputError(f"{folder}: has {len(clips)} usable {kind}, and CIDEr needs 2{hint}")
    lacking = f"; {len(wanted) - len(clips)} more have no input" if len(clips) < len(wanted) else ""
    print(f"{folder}: scoring {len(clips)} {kind}{lacking}", file=sys.stderr)
    for note in labelling_notes(clips):
        print(f"note: {note}", file=sys.stderr)
    systems = {model: _caption(model, captioners[model], clips, *inputs[model]) for model in inputs}
    references = {clip.name: clip.references for clip in clips}
    print_comparison(compare_systems(systems, references), as_json)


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
        videos = dataset_sources(folder / "videos", annotations.clips)
        match_clips(annotations, videos, folder / "videos")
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
    progress = tqdm(clips, model, unit="clip", leave=False, disable=None)
    for clip, outcome in zip(progress, outcomes, strict=True):
        if isinstance(outcome, InputError):
            raise outcome
        captions[clip.name] = outcome.caption
    return captions

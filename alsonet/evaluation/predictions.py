"""Score files of predictions against files of references."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.data.annotations import read_references
from alsonet.data.clip_names import known_name
from alsonet.data.clips import Clip, labelling_notes
from alsonet.data.columns import USUAL_COLUMNS, Columns
from alsonet.data.msvd import ids_by_name, read_name_map
from alsonet.data.tables import read_sheet
from alsonet.evaluation.intervals import intervals
from alsonet.evaluation.scores import score_systems
from alsonet.store.model_folder import handful_note


def score_files(
    predictions: Path, reference_files: Sequence[Path], columns: Columns = USUAL_COLUMNS
) -> dict[str, float]:
    """Score the predicted clips. `columns` are those of the references."""
    captions, references = _match(predictions, reference_files, columns)
    scores = score_systems({"predictions": captions}, references)["predictions"]
    _say_if_rough(len(references))
    return scores.summary


def compare_files(
    runs: Sequence[Path], reference_files: Sequence[Path], columns: Columns = USUAL_COLUMNS
) -> dict[str, dict[str, float]]:
    """Each run's scores with intervals, and its paired difference from the first run."""
    first, references = _match(runs[0], reference_files, columns)
    systems = {str(runs[0]): first}
    for run in runs[1:]:
        if str(run) in systems:
            raise InputError(f"{run}: given twice")
        systems[str(run)], _ = _match(run, reference_files, columns)
        if unpaired := sorted(first.keys() ^ systems[str(run)].keys()):
            raise InputError(
                f"{run}: must caption the same clips as {runs[0]}, but only one of them has"
                f" '{unpaired[0]}'; files of references go after --references"
            )
    return compare_systems(systems, references)


def compare_systems(
    systems: Mapping[str, Mapping[str, str]], references: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, float]]:
    """Each system's scores with intervals, and its paired difference from the first."""
    scores = score_systems(systems, references)
    first = next(iter(scores.values()))
    _say_if_rough(len(references))
    return {
        name: own.summary | intervals(own.by_clip, None if own is first else first.by_clip)
        for name, own in scores.items()
    }


def _say_if_rough(clips: int) -> None:
    if note := handful_note(clips):
        print(f"note: {note}", file=sys.stderr)


def _match(
    predictions: Path, reference_files: Sequence[Path], columns: Columns
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each predicted clip's caption, and its references, under one name."""
    if predictions.suffix.lower() in (".srt", ".vtt"):
        raise InputError(f"{predictions}: subtitles name no clips; score captions in CSV or JSON")
    files = {path.resolve(): path for path in reference_files}.values()
    clips = [clip for path in files for clip in read_references(path, columns)]
    known = {name: clip.name for clip in reversed(clips) for name in clip.names}
    references: dict[str, list[str]] = {}
    for clip in clips:
        references.setdefault(known[clip.name], []).extend(clip.references)

    pairs = read_sheet(predictions, USUAL_COLUMNS, needs_header=False)
    if not any(pair.text for pair in pairs):
        raise InputError(f"{predictions}: {pairs[0].place} is not an id and a text")
    if any(known_name(pair.key, known) is None for pair in pairs):
        for folder in {path.parent for path in files}:
            known = _through_name_map(folder, known) | known
    if unknown := [pair for pair in pairs if known_name(pair.key, known) is None]:
        others = f", nor have {len(unknown) - 1} more" if len(unknown) > 1 else ""
        raise InputError(
            f"{predictions}: {unknown[0].place}: id '{unknown[0].key}' has no references{others};"
            f" theirs look like '{clips[0].name}'"
        )
    captions: dict[str, str] = {}
    for place, key, text, *_ in pairs:
        if (name := known[known_name(key, known) or key]) in captions:
            raise InputError(f"{predictions}: {place}: a second caption for '{key}'")
        captions[name] = text

    for note in labelling_notes(clip for clip in clips if known[clip.name] in captions):
        print_warning(note)
    _warn_of_gaps(predictions, {known[clip.name]: clip for clip in clips}, captions)
    return captions, {name: texts for name, texts in references.items() if name in captions}


def _through_name_map(folder: Path, known: dict[str, str]) -> dict[str, str]:
    """Every name that MSVD's maps give to a known clip -> the name of its references."""
    groups = ((name, *ids) for name, ids in ids_by_name(read_name_map(folder)).items())
    return {
        other: known[name] for names in groups for name in names if name in known for other in names
    }


def _warn_of_gaps(predictions: Path, clips: dict[str, Clip], captions: dict[str, str]) -> None:
    splits = {clips[name].split for name in captions}
    expected = [name for name, clip in clips.items() if clip.split in splits]
    if missing := [name for name in expected if name not in captions]:
        print_warning(
            f"{predictions}: no caption for {len(missing)} of {len(expected)} clips, such as"
            f" '{missing[0]}'; scoring the other {len(captions)}"
        )
    if empty := [name for name, caption in captions.items() if not caption]:
        print_warning(f"{predictions}: {len(empty)} empty caption(s) score 0, such as '{empty[0]}'")
    if len(captions) == 1:
        print_warning("CIDEr is 0 on one clip, because it weighs words by how few clips use them")

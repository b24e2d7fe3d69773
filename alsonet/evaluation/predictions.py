"""Score a file of predictions against files of references."""

from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.datasets.clip import Clip
from alsonet.datasets.msvd import ids_by_name, read_name_map
from alsonet.datasets.names import clip_name
from alsonet.datasets.references import read_references
from alsonet.datasets.settings import Columns
from alsonet.datasets.tables import USUAL_COLUMNS, read_pairs
from alsonet.evaluation.scores import score_systems


def score_files(
    predictions: Path, reference_files: Sequence[Path], columns: Columns = USUAL_COLUMNS
) -> dict[str, float]:
    """Score the predicted clips. `columns` are those of the references."""
    files = {path.resolve(): path for path in reference_files}.values()
    clips = [clip for path in files for clip in read_references(path, columns)]
    known = {name: clip.name for clip in reversed(clips) for name in clip.names}
    references: dict[str, list[str]] = {}
    for clip in clips:
        references.setdefault(known[clip.name], []).extend(clip.references)

    pairs = read_pairs(predictions)
    if any(clip_name(pair.key) not in known for pair in pairs):
        for folder in {path.parent for path in files}:
            known = _through_name_map(folder, known) | known
    if unknown := [pair for pair in pairs if clip_name(pair.key) not in known]:
        others = f", nor have {len(unknown) - 1} more" if len(unknown) > 1 else ""
        raise InputError(
            f"{predictions}: {unknown[0].place}: id '{unknown[0].key}' has no references{others};"
            f" theirs look like '{clips[0].name}'"
        )
    captions: dict[str, str] = {}
    for place, key, text, _ in pairs:
        if known[clip_name(key)] in captions:
            raise InputError(f"{predictions}: {place}: a second caption for '{key}'")
        captions[known[clip_name(key)]] = text

    _warn_of_gaps(predictions, {known[clip.name]: clip for clip in clips}, captions)
    scored = {name: texts for name, texts in references.items() if name in captions}
    return score_systems({"predictions": captions}, scored)["predictions"].summary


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
    if len(captions) == 1:
        print_warning("CIDEr is 0 on one clip, because it weighs words by how few clips use them")

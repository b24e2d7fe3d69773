"""Score a file of predictions against files of references."""

import sys
from collections.abc import Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.msvd import read_captions, read_name_map
from alsonet.datasets.names import clip_name
from alsonet.datasets.tables import read_pairs
from alsonet.evaluation.scores import score_systems


def score_files(predictions: Path, reference_files: Sequence[Path]) -> dict[str, float]:
    """Score the predicted clips. A name map beside the references lets names stand for ids."""
    references: dict[str, list[str]] = {}
    for path in dict.fromkeys(reference_files):
        for clip, texts in read_captions(path).items():
            references.setdefault(clip, []).extend(texts)

    pairs = read_pairs(predictions)
    ids: dict[str, str] = {}
    if any(clip_name(pair.key) not in references for pair in pairs):
        ids = {n: key for path in reference_files for key, n in read_name_map(path.parent).items()}
    captions: dict[str, str] = {}
    for line, key, text in pairs:
        clip = ids.get(clip_name(key), clip_name(key))
        if clip not in references:
            raise InputError(
                f"{predictions}: line {line}: id '{key}' has no references;"
                f" theirs look like '{next(iter(references))}'"
            )
        if clip in captions:
            raise InputError(f"{predictions}: line {line}: a second caption for '{key}'")
        captions[clip] = text

    if missing := [clip for clip in references if clip not in captions]:
        _warn(
            f"{predictions}: no caption for {len(missing)} of {len(references)} clips, such as"
            f" '{missing[0]}'; scoring the other {len(captions)}"
        )
    if len(captions) == 1:
        _warn("CIDEr is 0 on one clip, because it weighs words by how few clips use them")
    scored = {clip: references[clip] for clip in references if clip in captions}
    return score_systems({"predictions": captions}, scored)["predictions"].summary


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)

"""BLEU, METEOR, ROUGE-L and CIDEr as pycocoevalcap defines them, on the paper's scale (x100)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.rouge.rouge import Rouge

from alsonet.common.errors import InputError
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.java import meteor_scores, ptb_tokenise


@dataclass(frozen=True)
class Scores:
    summary: dict[str, float]  # bleu1 to bleu4, meteor, rouge_l, cider
    by_clip: np.ndarray  # laid out as `intervals.py` says


def score_systems(
    systems: Mapping[str, Mapping[str, str]], references: Mapping[str, Sequence[str]]
) -> dict[str, Scores]:
    """Score several systems, each with a caption for every clip of `references`."""
    captions = (system[clip] for system in systems.values() for clip in references)
    tokenised = iter(ptb_tokenise([*chain.from_iterable(references.values()), *captions]))
    truths = [list(filter(None, islice(tokenised, len(texts)))) for texts in references.values()]
    for clip, texts in zip(references, truths, strict=True):
        if not texts:
            raise InputError(f"clip {clip}: none of its references holds a word")
    outputs = {name: list(islice(tokenised, len(references))) for name in systems}
    return score_tokenised(outputs, truths)


def score_tokenised(outputs: Mapping[str, list[str]], truths: list[list[str]]) -> dict[str, Scores]:
    """Score texts whose words are already apart, each system's in the order of `truths`."""
    meteors = meteor_scores(list(outputs.values()), truths)
    return {
        name: _scores(output, truths, *meteor)
        for (name, output), meteor in zip(outputs.items(), meteors, strict=True)
    }


def _scores(
    captions: list[str], references: list[list[str]], meteor: float, meteor_counts: np.ndarray
) -> Scores:
    bleu = BleuScorer(n=4)
    for pair in zip(captions, references, strict=True):
        bleu += pair
    bleus, _ = bleu.compute_score(option="closest")
    counts = [
        [*clip["correct"], *clip["guess"], clip["testlen"], _closest_length(clip)]
        for clip in bleu.ctest
    ]
    rouge = [Rouge().calc_score([c], texts) for c, texts in zip(captions, references, strict=True)]
    cider = cider_by_clip(captions, references)
    summary = {f"bleu{order}": 100 * value for order, value in enumerate(bleus, 1)}
    summary |= {"meteor": 100 * meteor, "rouge_l": 100 * np.mean(rouge), "cider": cider.mean()}
    by_clip = np.column_stack([cider, 100 * np.array(rouge), counts, meteor_counts])
    return Scores({name: float(value) for name, value in summary.items()}, by_clip)


def _closest_length(clip: Mapping[str, list[int]]) -> int:
    own = clip["guess"][0]
    return min(clip["reflen"], key=lambda length: (abs(length - own), length))

"""95% bootstrap intervals over test clips. CIDEr's word weights stay those of the whole set."""

from collections.abc import Iterator

import numpy as np

from alsonet.evaluation.scores import Scores

RESAMPLES = 2000


def intervals(scores: Scores, baseline: Scores | None = None) -> dict[str, float]:
    """`cider_low`, `cider_high` and the like; with a baseline, also `cider_diff` and its own."""
    own = _resampled(scores)
    result: dict[str, float] = {}
    for metric, values in own.items():
        result |= _bounds(metric, values)
    if baseline is not None:
        for metric, values in _resampled(baseline).items():
            result[f"{metric}_diff"] = scores.summary[metric] - baseline.summary[metric]
            result |= _bounds(f"{metric}_diff", own[metric] - values)
    return result


def bleu4(counts: np.ndarray) -> np.ndarray:
    """Corpus BLEU-4 from summed `Scores.clip_bleu_counts`, [..., 10]."""
    precision = ((counts[..., :4] + 1e-15) / (counts[..., 4:8] + 1e-9)).prod(-1) ** 0.25
    brevity = np.exp(np.minimum(0, 1 - counts[..., 9] / np.maximum(counts[..., 8], 1e-9)))
    return np.asarray(100 * precision * brevity)


def _resampled(scores: Scores) -> dict[str, np.ndarray]:
    table = np.column_stack([scores.clip_bleu_counts, scores.clip_cider])
    sums = np.stack([times_drawn @ table for times_drawn in _draws(len(table))])
    return {"bleu4": bleu4(sums[:, :-1]), "cider": sums[:, -1] / len(table)}


def _draws(clips: int) -> Iterator[np.ndarray]:
    """The same draws for every row, which is what pairs them."""
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(clips, size=clips), minlength=clips)


def _bounds(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return {f"{name}_low": low, f"{name}_high": high}

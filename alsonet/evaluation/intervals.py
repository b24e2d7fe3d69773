"""95% bootstrap intervals over test clips, and over seeds where there are several.

Each resample draws both seeds and clips, as the multi-bootstrap of Sellam et al. (2022) does.
CIDEr's word weights stay those of the whole set.
"""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np

from alsonet.common.files import atomic

CIDER, ROUGE_L = 0, 1
BLEU_COUNTS = slice(2, 12)  # 4 matches, 4 totals, own and reference length
METEOR_COUNTS = slice(12, 35)  # as METEOR's own `SCORE` gives them

RESAMPLES = 2000
# METEOR 1.5's parameters for English, and its weights for exact, stem, synonym and paraphrase.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = np.array([1, 0.6, 0.8, 0.6])


def save_clip_scores(path: Path, scores: np.ndarray) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.save(file, scores)


def parse_clip_scores(content: bytes) -> np.ndarray:
    return np.asarray(np.load(BytesIO(content), allow_pickle=False))


def intervals(by_clip: np.ndarray, baseline: np.ndarray | None = None) -> dict[str, float]:
    """`cider_low`, `cider_high` and the like; with a baseline, also `cider_diff` and its own.

    Both are clip scores, [clips, 35] or [seeds, clips, 35], and are paired by seed and by clip.
    """
    own = _resampled(by_clip)
    result: dict[str, float] = {}
    for metric, (_, values) in own.items():
        result |= _bounds(metric, values)
    if baseline is not None:
        for metric, (score, values) in _resampled(baseline).items():
            result[f"{metric}_diff"] = own[metric][0] - score
            result |= _bounds(f"{metric}_diff", own[metric][1] - values)
    return result


def metrics_of(sums: np.ndarray, clips: int) -> dict[str, np.ndarray]:
    """From clip scores that are summed over `clips` clips, [..., 35]."""
    return {
        "bleu4": _bleu4(sums[..., BLEU_COUNTS]),
        "meteor": _meteor(sums[..., METEOR_COUNTS]),
        "rouge_l": sums[..., ROUGE_L] / clips,
        "cider": sums[..., CIDER] / clips,
    }


def _bleu4(counts: np.ndarray) -> np.ndarray:
    precision = ((counts[..., :4] + 1e-15) / (counts[..., 4:8] + 1e-9)).prod(-1) ** 0.25
    brevity = np.exp(np.minimum(0, 1 - counts[..., 9] / np.maximum(counts[..., 8], 1e-9)))
    return np.asarray(100 * precision * brevity)


def _meteor(counts: np.ndarray) -> np.ndarray:
    """The pairs below are (caption, reference)."""
    words, function_words = counts[..., 0:2], counts[..., 2:4]
    matches = MATCH_WEIGHTS @ counts[..., 4:20].reshape(*counts.shape[:-1], 4, 4)
    matched = DELTA * matches[..., :2] + (1 - DELTA) * matches[..., 2:]
    lengths = DELTA * (words - function_words) + (1 - DELTA) * function_words
    precision, recall = np.moveaxis(matched / np.maximum(lengths, 1e-9), -1, 0)
    mean = precision * recall / np.maximum(ALPHA * precision + (1 - ALPHA) * recall, 1e-9)
    fragmentation = counts[..., 20] / np.maximum(counts[..., 21:23].mean(-1), 1e-9)
    return np.asarray(100 * mean * (1 - GAMMA * fragmentation**BETA))


def _resampled(by_clip: np.ndarray) -> dict[str, tuple[float, np.ndarray]]:
    """Each metric's mean over the seeds, and the same in each resample."""
    by_clip = by_clip.reshape(-1, *by_clip.shape[-2:])
    seeds, clips, _ = by_clip.shape
    whole = metrics_of(by_clip.sum(1), clips)
    resampled = metrics_of(np.stack([drawn @ by_clip for drawn in _draws(clips, 0)]), clips)
    seed_shares = np.stack(list(_draws(seeds, 1))) / seeds
    return {m: (float(whole[m].mean()), (resampled[m] * seed_shares).sum(1)) for m in whole}


def _draws(count: int, stream: int) -> Iterator[np.ndarray]:
    """How often each item is drawn. The same draws for every row, which is what pairs them."""
    rng = np.random.default_rng(stream)
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(count, size=count), minlength=count).astype(float)


def _bounds(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return {f"{name}_low": low, f"{name}_high": high}

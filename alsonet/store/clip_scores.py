"""What each test clip adds to a row's scores: a [clips, 35] array, whose sums give the metrics."""

from io import BytesIO
from pathlib import Path

import numpy as np

from alsonet.common.files import atomic

CIDER, ROUGE_L = 0, 1
BLEU_COUNTS = slice(2, 12)  # 4 matches, 4 totals, own and reference length
METEOR_COUNTS = slice(12, 35)  # as METEOR's own `SCORE` gives them
HANDFUL = 30  # with fewer clips a score is rough, and its interval too narrow


def handful_note(clips: float) -> str | None:
    if clips >= HANDFUL:
        return None
    return f"The score rests on only {clips:.0f} clips, so it is rough."


def save_clip_scores(path: Path, scores: np.ndarray) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.save(file, scores)


def parse_clip_scores(content: bytes) -> np.ndarray:
    return np.asarray(np.load(BytesIO(content), allow_pickle=False))

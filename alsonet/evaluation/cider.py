"""CIDEr without Java, which is all that training needs of scoring."""

from collections.abc import Sequence

import numpy as np
from pycocoevalcap.cider.cider import Cider


def cider_by_clip(captions: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """Each tokenised caption's CIDEr, times 100. Their mean is the set's."""
    _, scores = Cider().compute_score(
        dict(enumerate(map(list, references))), {n: [text] for n, text in enumerate(captions)}
    )
    return np.asarray(100 * scores)

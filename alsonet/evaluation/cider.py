"""CIDEr without Java, which is all that training needs of scoring."""

from collections.abc import Iterable, Sequence

import numpy as np

from alsonet.data.tokens import tokenise


def cider_by_clip(captions: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """Each tokenised caption's CIDEr, times 100. Their mean is the set's."""
    from pycocoevalcap.cider.cider import Cider  # the trainers must load on a machine without it

    _, scores = Cider().compute_score(
        dict(enumerate(map(list, references))), {n: [text] for n, text in enumerate(captions)}
    )
    return np.asarray(100 * scores)


def mean_cider(captions: Sequence[str], references: Iterable[Sequence[str]]) -> float:
    """Against each clip's references as people wrote them."""
    tokenised = [[" ".join(tokenise(text)) for text in own] for own in references]
    return float(cider_by_clip(captions, tokenised).mean())

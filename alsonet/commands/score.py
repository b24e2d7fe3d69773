"""`alsonet score`: captions or paragraphs, against their references."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.settings import Columns


def run_score(
    predictions: Path, references: Sequence[Path], columns: Columns, paragraphs: bool, as_json: bool
) -> None:
    if find_spec("pycocoevalcap") is None:
        raise InputError("scoring needs Java, and this: pip install pycocoevalcap==1.2")
    from alsonet.evaluation.predictions import score_files
    from alsonet.paragraph.submissions import score_submission

    scores = (score_submission if paragraphs else score_files)(predictions, references, columns)
    if as_json:
        print(json.dumps({name: round(value, 4) for name, value in scores.items()}))
    else:
        print("\n".join(f"{name:<8}{value:7.2f}" for name, value in scores.items()))

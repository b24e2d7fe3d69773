"""`alsonet score`: captions or paragraphs, against their references."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from alsonet.common.errors import InputError
from alsonet.datasets.columns import Columns


def run_score(
    runs: Sequence[Path],
    references: Sequence[Path],
    columns: Columns,
    paragraphs: bool,
    as_json: bool,
) -> None:
    from alsonet.evaluation.predictions import compare_files, score_files
    from alsonet.paragraph.scoring import score_submission

    if len(runs) > 1:
        if paragraphs:
            raise InputError(f"{runs[1]}: --paragraphs scores one submission at a time")
        print_comparison(compare_files(runs, references, columns), as_json)
        return
    scores = (score_submission if paragraphs else score_files)(runs[0], references, columns)
    if as_json:
        print(json.dumps(_rounded(scores)))
    else:
        print("\n".join(f"{name:<8}{value:7.2f}" for name, value in scores.items()))


def print_comparison(results: Mapping[str, Mapping[str, float]], as_json: bool) -> None:
    rounded = {run: _rounded(scores) for run, scores in results.items()}
    print(json.dumps(rounded) if as_json else _comparison(results))


def _rounded(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in scores.items()}


def _comparison(results: Mapping[str, Mapping[str, float]]) -> str:
    lines = []
    for run, scores in results.items():
        lines.append(run)
        for name in ("bleu4", "meteor", "rouge_l", "cider"):
            low, high = scores[f"{name}_low"], scores[f"{name}_high"]
            line = f"  {name:<8}{scores[name]:7.2f} [{low:.2f}, {high:.2f}]"
            if f"{name}_diff" in scores:
                gain, low, high = (scores[f"{name}_diff{end}"] for end in ("", "_low", "_high"))
                line += f"  {gain:+.2f} [{low:+.2f}, {high:+.2f}] over the first"
            lines.append(line)
    return "\n".join(lines)

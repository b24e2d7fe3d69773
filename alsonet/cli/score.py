"""`alsonet score`: captions or paragraphs, against their references."""

import json
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from alsonet.cli.options import AsJson, Column
from alsonet.common.errors import InputError
from alsonet.data.columns import Columns


class ScoreCommand(TyperCommand):
    """Files before `--references` are runs, and those after it references."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        before = list(takewhile(lambda word: word.split("=")[0] != "--references", args))
        ctx.meta["further_runs"] = len(self.make_parser(ctx).parse_args(before)[1])
        return super().parse_args(ctx, args)


def score(
    context: typer.Context,
    predictions: Annotated[Path, typer.Argument(help="A table or JSON of ids and captions.")],
    references: Annotated[
        list[Path],
        typer.Option(metavar="FILE...", help="The same, or a dataset's files or folder."),
    ],
    as_json: AsJson = False,
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="Score a submission of paragraphs, as VLTinT does.")
    ] = False,
    video_column: Column = None,
    caption_column: Column = None,
) -> None:
    """Score captions with BLEU, METEOR, ROUGE-L and CIDEr. Give several runs to compare them."""
    from alsonet.evaluation.predictions import compare_files, score_files
    from alsonet.paragraph.scoring import score_submission

    columns = Columns(video=video_column, caption=caption_column)
    files, count = list(map(Path, context.args)), context.meta["further_runs"]
    runs, references = [predictions, *files[:count]], [*references, *files[count:]]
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

"""Score paragraphs as VLTinT's evaluator does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from alsonet.evaluation.scores import Scores, score_tokenised
from alsonet.paragraph.text import as_prediction, as_reference, repetition

Paragraphs = Mapping[str, Sequence[str]]  # video -> its sentences


def score_paragraphs(
    systems: Mapping[str, Paragraphs], references: Mapping[str, Sequence[str]]
) -> dict[str, Scores]:
    """A video that a system lacks counts as empty, except in Div@2 and R@4."""
    outputs = {
        name: [as_prediction(system.get(video, ())) for video in references]
        for name, system in systems.items()
    }
    truths = [list(map(as_reference, paragraphs)) for paragraphs in references.values()]
    scored = {}
    for name, scores in score_tokenised(outputs, truths).items():
        written = (sentences for video, sentences in systems[name].items() if video in references)
        scored[name] = replace(scores, summary=scores.summary | repetition(written))
    return scored

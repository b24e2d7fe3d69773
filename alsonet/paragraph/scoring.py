"""Score paragraphs as VLTinT's evaluator does, from memory or from a submission's file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from alsonet.common.errors import InputError, print_warning
from alsonet.data.annotations import read_references
from alsonet.data.clip_names import clip_name
from alsonet.data.columns import Columns
from alsonet.data.json_files import laid_out_as, read_documents
from alsonet.data.published import bare_id
from alsonet.data.tables import clean_text
from alsonet.evaluation.scores import Scores, score_tokenised
from alsonet.paragraph.corpus import as_prediction, as_reference, repetition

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


def score_submission(
    path: Path, reference_files: Sequence[Path], columns: Columns
) -> dict[str, float]:
    submitted = read_submission(path)
    references: dict[str, list[str]] = {}
    for file in {each.resolve(): each for each in reference_files}.values():
        clips = read_references(file, columns)
        splits = {clip.split for clip in clips if bare_id(clip.name) in submitted}
        if not splits:
            raise InputError(
                f"{path}: none of its videos is in {file}, whose ids look like '{clips[0].name}'"
            )
        for clip in (clip for clip in clips if clip.split in splits):
            references.setdefault(bare_id(clip.name), []).extend(clip.references)
    if unknown := [video for video in submitted if video not in references]:
        print_warning(f"{path}: {len(unknown)} videos have no references, such as '{unknown[0]}'")
    if missing := [video for video in references if video not in submitted]:
        print_warning(
            f"{path}: {len(missing)} missing videos count as empty, such as '{missing[0]}'"
        )
    return score_paragraphs({"submitted": submitted}, references)["submitted"].summary


def read_submission(path: Path) -> dict[str, list[str]]:
    """{"results": {video: [{"sentence": ...}, ...]}}, with the sentences in the order given."""
    documents = read_documents(path)
    if len(documents) != 1:
        raise InputError(f"{path}: holds {len(documents)} JSON files, not one submission")
    submitted: dict[str, list[str]] = {}
    with laid_out_as("a submission", path):
        for key, events in documents[0].content["results"].items():
            if (video := bare_id(clip_name(key))) in submitted:
                raise InputError(f"{path}: a second paragraph for '{key}'")
            submitted[video] = [clean_text(event["sentence"]) for event in events]
    return submitted

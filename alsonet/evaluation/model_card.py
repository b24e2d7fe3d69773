"""A model folder's README.md, as the Hugging Face hub shows it. It imports no torch."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from alsonet.common.files import write_text
from alsonet.store.corpus import Corpus
from alsonet.store.model_folder import CONFIG, README, VALIDATION, ValidationScore, handful_note
from alsonet.store.recipes import CATEGORY, Recipe

SPAN_NAME = re.compile(r"(.+)@[\d.]+-[\d.]+")
HEAD = """\
---
language: en
library_name: alsonet
pipeline_tag: video-text-to-text
tags:
- video-captioning
---

# {title}

A video captioner, made with alsonet, an implementation of ALSO-Net (Chen et al., 2024).

```sh
alsonet caption --model THIS_FOLDER_OR_REPOSITORY clip.mp4
```
"""
SPEED = "The backbones take most of a video's time; `alsonet bench --videos` measures the whole."
CHOSE_EPOCH = "Those clips also chose the epoch that was kept, so new clips may score less."
LIMITS = [
    "It writes one English sentence, and hears no sound.",
    "It knows only the subjects of its training captions, and repeats their biases. For any other"
    " video it still writes a sentence, which is then wrong. Read captions before publishing them.",
    "The terms of its training data and backbones also bind this model.",
]
CREDITS = {
    "COCO": "the COCO Consortium and its contributors (Chen et al., 2015), under CC BY 4.0",
    "MSVD": "the contributors of Microsoft's Video Description Corpus (Chen and Dolan, 2011)."
    " It was published for research and has no open licence, so check before any other use",
    "VATEX": "VATEX's contributors (Wang et al., 2019), under CC BY 4.0. They were shortened",
}


def source_notes(sources: Mapping[str, int]) -> list[str]:
    return [
        f"It learned the sentences of {count:,} clips or pictures of {_code(source)}"
        + (f", by {CREDITS[source]}." if source in CREDITS else ".")
        for source, count in sources.items()
    ]


def why_no_score(is_from_text: bool) -> str:
    if is_from_text:
        return "The model has seen no video, so it has no score yet."
    return "The model has no score, since the one that it went on from had learned the val clips."


def write_model_card(
    folder: Path,
    title: str,
    corpus: Corpus,
    data: Sequence[str] = (),
) -> None:
    """`data` adds to that section. The card holds no timing, so that it repeats exactly."""
    config = json.loads((folder / CONFIG).read_bytes())
    stored = config["features"]
    recipes = {s: Recipe.model_validate(each) for s, each in stored.items() if s != CATEGORY}
    if any(recipe.from_text for recipe in recipes.values()):
        data = ["Its clips have no video: their captions stood in for frames.", *data]
    scores = [why_no_score(any(recipe.from_text for recipe in recipes.values()))]
    if (folder / VALIDATION).exists():
        scores = _scores(ValidationScore.load(folder / VALIDATION), corpus)
    scores += ["`alsonet evaluate --model` scores it on captioned video, with intervals."]
    sections = {
        "Data": [*_data(corpus, len(config["words"])), *data],
        "Backbones": [_backbone(stream, recipe) for stream, recipe in recipes.items()],
        "Scores": scores,
        "Speed": [SPEED],
        "Limits": LIMITS,
    }
    body = (f"\n## {name}\n\n" + "".join(f"- {x}\n" for x in own) for name, own in sections.items())
    write_text(folder / README, HEAD.format(title=title) + "".join(body))


def _scores(score: ValidationScore, corpus: Corpus) -> list[str]:
    lines = [f"On {score.clips:,} validation clips: CIDEr {score.cider:.1f}, by {score.decoding}."]
    lines += filter(None, [handful_note(score.clips)])
    if copies := corpus.copies.get("val"):
        lines += [f"{copies:,} more are copies of clips that it learned, and were left out."]
    if score.chose_epoch:
        lines += [CHOSE_EPOCH]
    if _videos(corpus.train) & _videos(corpus.val):
        lines += [
            "They are other spans of a video that it trained on, and measure only that video."
        ]
    if corpus.drafted.get("val"):
        lines += ["Those references are model-labelled, so they measure agreement with a model."]
    return lines


def _data(corpus: Corpus, words: int) -> list[str]:
    captions = sum(len(clip.captions) for clip in corpus.train.values())
    lines = [
        f"{len(corpus.train):,} training clips, with {captions:,} captions."
        f" The networks know {words:,} words."
    ]
    if share := corpus.drafted.get("train"):
        drafters = ", ".join(map(_code, corpus.drafters))
        lines += [f"{share:.0%} of those captions are model-labelled, by {drafters}."]
    if corpus.started_from:
        lines += [f"Training went on from {_code(corpus.started_from)}."]
    return lines


def _videos(clips: Iterable[str]) -> set[str]:
    return {match[1] for clip in clips if (match := SPAN_NAME.fullmatch(clip))}


def _backbone(stream: str, recipe: Recipe) -> str:
    if recipe.backbone is None:
        return f"{stream}: {_code(recipe.source)}, so it must be passed with `--features`."
    commit = f", revision {recipe.revision[:7]}" if recipe.revision else ""
    return f"{stream}: {_code(recipe.source)}{commit}, at {recipe.rows} place(s) in a clip."


def _code(text: str) -> str:
    """A user's text, which stays text."""
    return f"`{' '.join(text.replace('`', ' ').split())}`"

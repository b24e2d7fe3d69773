"""A model folder's README.md, as the Hugging Face hub shows it. It imports no torch."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from alsonet.common.files import write_text
from alsonet.store.corpus import Corpus
from alsonet.store.features import Recipe
from alsonet.store.model_files import CARD, README
from alsonet.store.streams import CATEGORY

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
LIMITS = [
    "It writes one English sentence, and hears no sound.",
    "It knows only the subjects of its training captions, and repeats their biases. For any other"
    " video it still writes a sentence, which is then wrong. Read captions before publishing them.",
    "The terms of its training data and backbones also bind this model.",
]


def write_model_card(
    folder: Path,
    title: str,
    corpus: Corpus,
    score: str,
    data: Sequence[str] = (),
    speed: Sequence[str] = (),
) -> None:
    """`score` is of the validation clips. `data` and `speed` add to those sections."""
    stored = json.loads((folder / CARD).read_bytes())["features"]
    recipes = {s: Recipe.model_validate(each) for s, each in stored.items() if s != CATEGORY}
    scores = [f"On its {len(corpus.val):,} validation clips: {score}."]
    if any(recipe.from_text for recipe in recipes.values()):
        data = ["Its clips have no video: their captions stood in for frames.", *data]
        scores += ["It has seen no video, and that score is from text, so expect less on video."]
    if _videos(corpus.train) & _videos(corpus.val):
        scores += ["They are spans of a video that it also trained on, so that score flatters."]
    if corpus.drafted.get("val"):
        scores += ["Those references are model-labelled, so they measure agreement with a model."]
    scores += ["`alsonet evaluate --model` scores it on captioned video, with intervals."]
    rest = "The backbones take most of a video's time; `alsonet bench --videos` measures the whole."
    sections = {
        "Data": [*_data(corpus), *data],
        "Backbones": [_backbone(stream, recipe) for stream, recipe in recipes.items()],
        "Scores": scores,
        "Speed": [*speed, rest],
        "Limits": LIMITS,
    }
    body = (f"\n## {name}\n\n" + "".join(f"- {x}\n" for x in own) for name, own in sections.items())
    write_text(folder / README, HEAD.format(title=title) + "".join(body))


def _data(corpus: Corpus) -> list[str]:
    captions = sum(len(clip.captions) for clip in corpus.train.values())
    lines = [
        f"{len(corpus.train):,} training clips, with {captions:,} captions."
        f" The networks know {len(corpus.words):,} words."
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
    commit = f", commit {recipe.revision[:7]}" if recipe.revision else ""
    return f"{stream}: {_code(recipe.source)}{commit}, at {recipe.rows} place(s) in a clip."


def _code(text: str) -> str:
    """A user's text, which stays text."""
    return f"`{' '.join(text.replace('`', ' ').split())}`"

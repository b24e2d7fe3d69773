"""Gather the training captions for `alsonet-plus`: which are whole, and what each clip's mean."""

from collections.abc import Container, Sequence
from itertools import chain

import numpy as np

from alsonet.common.thinning import evenly_spaced
from alsonet.consensus.texts import ClipText, Texts
from alsonet.datasets.clip import Clip
from alsonet.extraction.clip_text import Embed, Words, clip_vectors
from alsonet.text.sentences import is_fragment, is_sentence
from alsonet.text.tagging import tag
from alsonet.text.tokens import tokenise

# They bound a model folder's size, and the time of a decoding.
MAX_CLIPS, MAX_CAPTIONS = 10_000, 200_000
MIN_SHARE = 0.25  # of captions that must pass a test of grammar, for it to be applied


def gather_texts(
    clips: Sequence[Clip],
    with_input: Container[str],
    max_length: int,
    embed: Embed | None,
    extra_text: bool = True,
) -> Texts:
    """Only training clips count. One with no input can be matched only through `embed`."""
    training = [clip for clip in clips if clip.split == "train"]
    own = [clip for clip in training if clip.name in with_input]
    extra = [c for c in training if c.name not in with_input] if embed and extra_text else []
    captions = {
        clip.name: found
        for clip in _within_limits(own, extra)
        if (found := list(filter(None, map(tokenise, clip.captions))))
    }
    classes = _fit_to_write(list(chain.from_iterable(captions.values())), max_length)
    texts = [
        ClipText(
            name=name,
            has_input=name in with_input,
            captions=[" ".join(words[:max_length]) for words in found],
            classes=[classes.get(words) for words in found],
        )
        for name, found in captions.items()
    ]
    return Texts(texts, clip_vectors(captions, embed) if embed else np.zeros((len(texts), 0)))


def _within_limits(own: Sequence[Clip], extra: Sequence[Clip]) -> list[Clip]:
    """Evenly spaced clips, from those with an input first."""
    captions_a_clip = np.mean([len(clip.captions) for clip in (*own, *extra)])
    room = max(1, min(MAX_CLIPS, int(MAX_CAPTIONS / captions_a_clip)))
    return evenly_spaced(own, room) + evenly_spaced(extra, room - len(own))


def _fit_to_write(captions: Sequence[Words], max_length: int) -> dict[Words, str]:
    """The whole ones' tags. If captions are not meant as sentences, their style is kept."""
    tags = tag(captions)
    uncut = [words for words in tags if len(words) <= max_length]
    choices = (
        [words for words in uncut if is_sentence(words, tags[words].classes)],
        [words for words in uncut if not is_fragment(words, tags[words].classes)],
    )
    kept = next((each for each in choices if len(each) >= MIN_SHARE * len(tags)), list(tags))
    return {words: " ".join(tags[words].classes[:max_length]) for words in kept}


def with_inherited(own: Texts, earlier: Texts, max_length: int) -> Texts:
    """Add an earlier model's clips as extra text, as far as the limits leave room."""
    width, captions = own.vectors.shape[1], sum(len(clip.captions) for clip in own.clips)
    if not width or earlier.vectors.shape[1] != width:
        return own
    said = {tuple(clip.captions) for clip in own.clips}
    numbers = [n for n, clip in enumerate(earlier.clips) if tuple(clip.captions) not in said]
    captions_a_clip = np.mean([len(clip.captions) for clip in earlier.clips])
    room = min(MAX_CLIPS - len(own.clips), int((MAX_CAPTIONS - captions) / captions_a_clip))
    numbers = evenly_spaced(numbers, room)
    clips = [_as_extra(earlier.clips[number], max_length) for number in numbers]
    return Texts([*own.clips, *clips], np.concatenate([own.vectors, earlier.vectors[numbers]]))


def _as_extra(clip: ClipText, max_length: int) -> ClipText:
    return ClipText(
        name=clip.name,
        has_input=False,
        captions=[" ".join(caption.split()[:max_length]) for caption in clip.captions],
        classes=[
            tags if tags and len(tags.split()) <= max_length else None for tags in clip.classes
        ],
    )

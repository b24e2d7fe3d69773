"""Gather the training captions for `alsonet-plus`: which are whole, and what each clip's mean."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain

import numpy as np

from alsonet.consensus.texts import ClipText, Texts
from alsonet.datasets.clip import Clip
from alsonet.text.sentences import is_fragment, is_sentence
from alsonet.text.tagging import tag
from alsonet.text.tokens import tokenise

# They bound a model folder's size, and the time of a decoding.
MAX_CLIPS, MAX_CAPTIONS = 10_000, 200_000
# Up to here, a clip's typical captions are embedded one by one, which is better than joined.
MAX_CLIPS_APART = 2_000
MIN_SHARE = 0.25  # of captions that must pass a test of grammar, for it to be applied

Words = tuple[str, ...]
Embed = Callable[[Sequence[str]], np.ndarray]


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
    return Texts(texts, _vectors(captions, embed) if embed else np.zeros((len(texts), 0)))


def _within_limits(own: Sequence[Clip], extra: Sequence[Clip]) -> list[Clip]:
    """Evenly spaced clips, from those with an input first."""
    captions_a_clip = np.mean([len(clip.captions) for clip in (*own, *extra)])
    room, kept = max(1, min(MAX_CLIPS, int(MAX_CAPTIONS / captions_a_clip))), []
    for group in own, extra:
        count = min(room, len(group))
        kept += [group[number * len(group) // count] for number in range(count)]
        room -= count
    return kept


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


def _vectors(captions: Mapping[str, Sequence[Words]], embed: Embed) -> np.ndarray:
    clip_counts = Counter(w for found in captions.values() for w in set(chain(*found)))
    rarity = {word: np.log(len(captions) / count) ** 2 for word, count in clip_counts.items()}
    typical = [_typical(found, rarity) for found in captions.values()]
    apart = len(captions) <= MAX_CLIPS_APART
    texts = [each[:3] if apart else [", ".join(each)] for each in typical]
    vectors = embed(list(chain.from_iterable(texts)))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    ends = np.cumsum(list(map(len, texts)))
    return np.stack([part.mean(0) for part in np.split(vectors, ends[:-1])])


def _typical(captions: Sequence[Words], rarity: Mapping[str, float]) -> list[str]:
    """Up to five, spread over the half that agrees most with the clip's other captions."""
    counts = Counter(chain.from_iterable(map(set, captions)))

    def agreement(caption: Words) -> float:
        words = sorted(set(caption))
        shared = sum((counts[word] - 1) * rarity[word] for word in words)
        return float(shared / np.sqrt(1e-6 + sum(rarity[word] for word in words)))

    ranked = sorted(dict.fromkeys(captions), key=agreement, reverse=True)
    half = ranked[: max(3, len(ranked) // 2)]
    return list(dict.fromkeys(" ".join(half[sixth * len(half) // 6]) for sixth in (0, 2, 4, 1, 3)))

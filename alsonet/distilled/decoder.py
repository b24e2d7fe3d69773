"""The decoders of `alsonet-distilled`, which make one pass with no teacher."""

from collections.abc import Sequence
from functools import partial
from math import exp

import numpy as np

from alsonet.decoding.generator import Caption, Decoders, Generator
from alsonet.decoding.passes import Clips
from alsonet.decoding.verbs import ChosenVerb
from alsonet.distilled.paths import WordOrder, best_path, likeliest_words, rank_places

WORDS_AROUND_A_VERB = 8  # a place's; it takes more than usual to lead up to an unlikely verb


def distilled_decoders(order: WordOrder) -> Decoders:
    return {"path": partial(in_one_pass, order), "likeliest": partial(in_one_pass, None)}


def in_one_pass(
    order: WordOrder | None,
    generator: Generator,
    clips: Clips,
    verbs: Sequence[ChosenVerb],
    record: bool,
) -> list[Caption]:
    """The best path through each place's words; or without `order`, the likeliest of each."""
    forms, ciders, captions = [verb.forms for verb in verbs], clips.encoded.expected_ciders, []
    if verbs:  # which cannot make the best caption any better
        found = rank_places(clips, WORDS_AROUND_A_VERB, [form for own in forms for form in own])
        ciders = np.minimum(ciders, generator.clips(clips.streams).encoded.expected_ciders)
    else:
        found = rank_places(clips)
    for ranking, (expected,) in zip(found, ciders.tolist(), strict=True):
        path = best_path(ranking, order, forms) if order else likeliest_words(ranking)
        places = zip(path, ranking.words, ranking.log_probs, strict=False)
        probabilities = tuple(exp(own[words.index(word)]) for word, words, own in places)
        captions.append(Caption(generator.vocabulary.decode(path), probabilities, (), expected))
    return captions

"""A model folder of `alsonet-distilled`, and its decoders, which make one pass with no teacher."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import exp

import numpy as np
import torch
from torch import Tensor

from alsonet.decoding.generator import Caption, Decoder, Generator, LoadedModel, Streams
from alsonet.decoding.settings import DecoderName
from alsonet.decoding.verbs import ChosenVerb, Steering
from alsonet.distilled.network import DistilledNetwork
from alsonet.distilled.paths import (
    Ranking,
    WordOrder,
    best_path,
    likeliest_words,
    rank_places,
    rankings,
)
from alsonet.model.network import Network
from alsonet.store.corpus import FIRST_WORD, VIS

WORDS_AROUND_A_VERB = 8  # a place's; it takes more than usual to lead up to an unlikely verb


@dataclass(frozen=True)
class DistilledModel(LoadedModel):
    NETWORK = DistilledNetwork

    def _decoders(self) -> dict[DecoderName, Decoder]:
        assert isinstance(self.network, DistilledNetwork)
        order = WordOrder.of(self.network)
        return {"path": partial(in_one_pass, order), "likeliest": partial(in_one_pass, None)}

    def _tuned(self, network: Network) -> Network:
        """Its products are so small that calling oneDNN costs more than it saves."""
        return network


def in_one_pass(
    order: WordOrder | None,
    generator: Generator,
    streams: Streams,
    verbs: Sequence[ChosenVerb],
    record: bool,
) -> list[Caption]:
    """The best path through each place's words; or without `order`, the likeliest of each."""
    network = generator.network
    assert isinstance(network, DistilledNetwork)
    found, summaries = rank_places(generator.passes, [*streams.values()])
    ciders = network.expected_ciders(summaries)
    if verbs:  # which cannot make the best caption any better
        found, summaries = _rank_with_verbs(network, streams, verbs)
        ciders = list(map(min, ciders, network.expected_ciders(summaries)))
    forms, captions = [verb.forms for verb in verbs], []
    for ranking, expected in zip(found, ciders, strict=True):
        path = best_path(ranking, order, forms) if order else likeliest_words(ranking)
        places = zip(path, ranking.words, ranking.log_probs, strict=False)
        probabilities = tuple(exp(own[words.index(word)]) for word, words, own in places)
        captions.append(Caption(generator.vocabulary.decode(path), probabilities, (), expected))
    return captions


def _rank_with_verbs(
    network: Network, streams: Streams, verbs: Sequence[ChosenVerb]
) -> tuple[list[Ranking], Tensor]:
    """Every place also offers the verbs' forms."""
    encoding = network.encode(streams, Steering(network, verbs).raised)
    assert encoding.length_logits is not None
    tokens = np.full(encoding.length_logits.shape, VIS)[:, None]
    log_probs = network.log_probs(encoding.memory, tokens, tokens == VIS)
    real = log_probs[:, FIRST_WORD:]
    words = real.topk(min(WORDS_AROUND_A_VERB, real.shape[1])).indices + FIRST_WORD
    forms = words.new_tensor([form for verb in verbs for form in verb.forms])
    words = torch.cat([words, forms.expand(len(words), -1)], dim=1)
    found = rankings(words, log_probs.gather(1, words), encoding.length_logits)
    return found, encoding.memory.summary

"""Chosen verbs (the paper's Fig. 2): raise them in the predicted actions, and pin them in place."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from alsonet.common.errors import InputError
from alsonet.decoding.passes import Draft
from alsonet.model.decoder import Memory
from alsonet.model.folder import ModelConfig
from alsonet.model.network import Network
from alsonet.store.corpus import MASK, PAD, VIS, Vocabulary


@dataclass(frozen=True)
class ChosenVerb:
    number: int | None  # in the verb list; None if it is too rare for the list
    forms: tuple[int, ...]  # the tokens of its inflections


@dataclass(frozen=True)
class Steering:
    network: Network
    verbs: Sequence[ChosenVerb]

    @property
    def raised(self) -> list[int]:
        return [verb.number for verb in self.verbs if verb.number is not None]

    def pin(self, memory: Sequence[Tensor], template: Draft) -> np.ndarray:
        """Write each verb's likeliest form in its best slot of each candidate. Marks the slots."""
        inside = template.tokens != PAD
        log_probs = self.network.log_probs(Memory(*memory), np.where(inside, VIS, PAD), inside)
        pinned = np.zeros(inside.shape, bool)
        clips, candidates = np.indices(inside.shape[:2])
        for verb in self.verbs:
            scores = np.full((*inside.shape, len(verb.forms)), -np.inf, np.float32)
            scores[inside] = log_probs[:, list(verb.forms)].cpu().numpy()
            scores[pinned] = -np.inf
            slots = clips, candidates, scores.max(-1).argmax(-1)
            # Clear any other copy of the verb: a template often has its likeliest word twice.
            template.tokens[np.isin(template.tokens, verb.forms) & ~pinned] = MASK
            template.tokens[slots] = np.array(verb.forms)[scores[slots].argmax(-1)]
            template.log_probs[slots] = scores[slots].max(-1)
            pinned[slots] = True
        return pinned


def choose_verbs(config: ModelConfig, verbs: str | Iterable[str]) -> list[ChosenVerb]:
    """Any form names its verb: `run`, `Running`, `ran`."""
    asked = [verbs] if isinstance(verbs, str) else list(verbs)
    if not asked:
        return []
    lemma_of = {form: lemma for lemma, forms in config.verb_forms.items() for form in forms}
    # The tagger takes some forms for rare lemmas of their own, so the listed verbs come last.
    listed = [verb for verb in reversed(config.verbs) if verb in config.verb_forms]
    lemma_of |= {lemma: lemma for lemma in config.verb_forms}
    lemma_of |= {form: lemma for lemma in listed for form in config.verb_forms[lemma]}
    lemma_of |= {lemma: lemma for lemma in listed}

    def lemma(verb: str) -> str:
        word = verb.strip().lower()
        if word in lemma_of:
            return lemma_of[word]
        near = difflib.get_close_matches(word, [w for w in lemma_of if lemma_of[w] in listed], 9)
        hint = "did you mean {}?" if near else "its commonest verbs are {}"
        names = list(dict.fromkeys(map(lemma_of.get, near))) or listed[::-1]
        hint = hint.format(", ".join(f"'{name}'" for name in names[:3])) if names else "it has none"
        raise InputError(f"the model knows no verb '{verb}'; {hint}")

    vocabulary = Vocabulary(config.words)
    return [
        ChosenVerb(
            config.verbs.index(each) if each in config.verbs else None,
            tuple(vocabulary.encode(config.verb_forms[each])),
        )
        for each in dict.fromkeys(map(lemma, asked))
    ]

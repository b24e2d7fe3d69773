"""Chosen verbs (the paper's Fig. 2): raise them in the predicted actions, and pin them in place."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from alsonet.common.errors import InputError
from alsonet.decoding.passes import Clips, Draft, predict_at
from alsonet.model.config import ModelConfig
from alsonet.store.corpus import MASK, PAD, VIS, Vocabulary


@dataclass(frozen=True)
class ChosenVerb:
    number: int | None  # in the verb list; None if it is too rare for the list
    forms: tuple[int, ...]  # the tokens of its inflections


def numbers_of(verbs: Sequence[ChosenVerb]) -> list[int]:
    return [verb.number for verb in verbs if verb.number is not None]


def pin_verbs(clips: Clips, template: Draft, verbs: Sequence[ChosenVerb]) -> np.ndarray:
    """Write each verb's likeliest form in its best slot of each candidate. Marks the slots."""
    inside = template.tokens != PAD
    pinned, candidates = np.zeros(inside.shape, bool), np.indices(inside.shape[:2])
    if not (forms := [form for verb in verbs for form in verb.forms]):
        return pinned
    *_, of_forms = predict_at(clips, np.where(inside, VIS, PAD), inside, asked=forms)
    for verb in verbs:
        scores = of_forms[..., list(map(forms.index, verb.forms))]
        scores[pinned | ~inside] = -np.inf
        slots = *candidates, scores.max(-1).argmax(-1)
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

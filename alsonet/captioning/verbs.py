"""Look up the verbs that a user asks for."""

import difflib
from collections.abc import Iterable

from alsonet.common.errors import InputError
from alsonet.decoding.steering import ChosenVerb
from alsonet.model.folder import ModelCard
from alsonet.store.vocabulary import Vocabulary


def choose_verbs(card: ModelCard, verbs: str | Iterable[str]) -> list[ChosenVerb]:
    """Any form names its verb: `run`, `Running`, `ran`."""
    asked = [verbs] if isinstance(verbs, str) else list(verbs)
    if not asked:
        return []
    lemma_of = {form: lemma for lemma, forms in card.verb_forms.items() for form in forms}
    # The tagger takes some forms for rare lemmas of their own, so the listed verbs come last.
    listed = [verb for verb in reversed(card.verbs) if verb in card.verb_forms]
    lemma_of |= {lemma: lemma for lemma in card.verb_forms}
    lemma_of |= {form: lemma for lemma in listed for form in card.verb_forms[lemma]}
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

    vocabulary = Vocabulary(card.words)
    return [
        ChosenVerb(
            card.verbs.index(each) if each in card.verbs else None,
            tuple(vocabulary.encode(card.verb_forms[each])),
        )
        for each in dict.fromkeys(map(lemma, asked))
    ]

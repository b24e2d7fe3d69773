"""Parts of speech from spaCy, for the caption's own tokens."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from alsonet.common.progress import Progress
from alsonet.text.spacy_model import find_spacy_model

VISUAL_TAGS = {"NOUN", "PROPN", "VERB"}
# spaCy's rules read "singing" as a form of "singe". MSVD writes "it's" as "it s".
LEMMA_FIXES = {"singe": "sing", "swinge": "swing", "s": "be"}


class Tags(NamedTuple):
    visual: tuple[int, ...]  # the positions of nouns and verbs
    verbs: dict[str, str]  # each verb as it is written -> its lemma
    classes: tuple[str, ...] = ()  # each word's Penn Treebank tag


@cache
def load_tagger() -> Language:
    return spacy.load(find_spacy_model(), exclude=["parser", "ner"])


def tag(captions: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], Tags]:
    """Tag each distinct caption once."""
    nlp = load_tagger()
    distinct = list(dict.fromkeys(captions))
    documents = nlp.pipe(Doc(nlp.vocab, words=list(words)) for words in distinct)
    progress = Progress(distinct, "tagging", unit="caption")
    return {words: _tags(document) for words, document in zip(progress, documents, strict=True)}


def _tags(document: Doc) -> Tags:
    lemmas = [LEMMA_FIXES.get(word.lemma_, word.lemma_) for word in document]
    # Without the parser, spaCy calls some forms of "be" verbs.
    visual = [word for word in document if word.pos_ in VISUAL_TAGS and lemmas[word.i] != "be"]
    verbs = {word.text: lemmas[word.i] for word in visual if word.pos_ == "VERB"}
    return Tags(tuple(word.i for word in visual), verbs, tuple(w.tag_ for w in document))

"""Parts of speech from spaCy, for the caption's own tokens."""

from collections.abc import Iterable
from typing import NamedTuple

import spacy
from spacy.tokens import Doc
from tqdm import tqdm

from alsonet.common.errors import InputError

SPACY_MODEL = "en_core_web_sm"
VISUAL_TAGS = {"NOUN", "PROPN", "VERB"}
# spaCy's rules read "singing" as a form of "singe". MSVD writes "it's" as "it s".
LEMMA_FIXES = {"singe": "sing", "swinge": "swing", "s": "be"}


class Tags(NamedTuple):
    visual: tuple[int, ...]  # the positions of nouns and verbs
    verbs: dict[str, str]  # each verb as it is written -> its lemma
    classes: tuple[str, ...] = ()  # each word's Penn Treebank tag


def tag(captions: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], Tags]:
    """Tag each distinct caption once."""
    try:
        nlp = spacy.load(SPACY_MODEL, exclude=["parser", "ner"])
    except OSError:
        raise InputError(f"{SPACY_MODEL}: spaCy's model is missing; run `make setup`") from None
    distinct = list(dict.fromkeys(captions))
    documents = nlp.pipe(Doc(nlp.vocab, words=list(words)) for words in distinct)
    progress = tqdm(distinct, "tagging", unit="caption", mininterval=1, delay=1)
    return {words: _tags(document) for words, document in zip(progress, documents, strict=True)}


def _tags(document: Doc) -> Tags:
    lemmas = [LEMMA_FIXES.get(word.lemma_, word.lemma_) for word in document]
    # Without the parser, spaCy calls some forms of "be" verbs.
    visual = [word for word in document if word.pos_ in VISUAL_TAGS and lemmas[word.i] != "be"]
    verbs = {word.text: lemmas[word.i] for word in visual if word.pos_ == "VERB"}
    return Tags(tuple(word.i for word in visual), verbs, tuple(w.tag_ for w in document))

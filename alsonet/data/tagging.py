"""Parts of speech from spaCy, whose English model is fetched at first use, since pip lacks it."""

import io
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import requests
from platformdirs import user_cache_path

from alsonet.common.caching import remembered, versions
from alsonet.common.downloads import known_cause
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest

VERSION = 1  # raise it whenever a change to our code changes any tag
CAPTIONS_AT_ONCE = 1000
VISUAL_TAGS = {"NOUN", "PROPN", "VERB"}
# spaCy's rules read "singing" as a form of "singe". MSVD writes "it's" as "it s".
LEMMA_FIXES = {"singe": "sing", "swinge": "swing", "s": "be"}

NAME, MODEL_VERSION = "en_core_web_sm", "3.8.0"
RELEASE = f"{NAME}-{MODEL_VERSION}"
WHEEL = f"https://github.com/explosion/spacy-models/releases/download/{RELEASE}/{RELEASE}-py3-none-any.whl"


class Tags(NamedTuple):
    visual: tuple[int, ...]  # the positions of nouns and verbs
    verbs: dict[str, str]  # each verb as it is written -> its lemma
    classes: tuple[str, ...] = ()  # each word's Penn Treebank tag


@cache
def load_tagger() -> Any:
    import spacy  # slow to import

    return spacy.load(find_spacy_model(), exclude=["parser", "ner"])


def tag(captions: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], Tags]:
    """Tag each distinct caption once, also across runs."""
    texts = {words: json.dumps(words) for words in captions}
    key = digest((), RELEASE, versions("spacy", "en_core_web_sm"), str(VERSION))
    file = user_cache_path("alsonet") / f"tags-{key}.sqlite"
    found = remembered(file, texts.values(), _tag_anew, "tagging", CAPTIONS_AT_ONCE)
    stored = {words: json.loads(found[text]) for words, text in texts.items()}
    return {words: Tags(tuple(a), b, tuple(c)) for words, (a, b, c) in stored.items()}


def _tag_anew(texts: Sequence[str]) -> Iterator[bytes]:
    from spacy.tokens import Doc

    nlp = load_tagger()
    for document in nlp.pipe(Doc(nlp.vocab, words=json.loads(text)) for text in texts):
        yield json.dumps(_tags(document)).encode()


def _tags(document: Any) -> Tags:
    lemmas = [LEMMA_FIXES.get(word.lemma_, word.lemma_) for word in document]
    # Without the parser, spaCy calls some forms of "be" verbs.
    visual = [word for word in document if word.pos_ in VISUAL_TAGS and lemmas[word.i] != "be"]
    verbs = {word.text: lemmas[word.i] for word in visual if word.pos_ == "VERB"}
    return Tags(tuple(word.i for word in visual), verbs, tuple(w.tag_ for w in document))


def find_spacy_model() -> str | Path:
    """An installed one, or else the copy in the user's cache."""
    if find_spec(NAME):
        return NAME
    if not (folder := user_cache_path("alsonet") / RELEASE).is_dir():
        print("Downloading spaCy's English model, which is done once", file=sys.stderr)
        with tempfile.TemporaryDirectory() as download, atomic(folder) as scratch:
            cause = _download(Path(download)) or "cannot be downloaded"
            if not (found := next(Path(download).rglob(f"{NAME}/{RELEASE}"), None)):
                raise InputError(f"{WHEEL}: {cause}; or install that file with pip")
            shutil.copytree(found, scratch)
    return folder


def _download(folder: Path) -> str | None:
    """From spaCy's own release, or else from conda-forge. Says why the first failed, if known."""
    try:
        zipfile.ZipFile(io.BytesIO(requests.get(WHEEL, timeout=60).content)).extractall(folder)
    except (requests.RequestException, zipfile.BadZipFile) as error:
        if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
            source = (
                "--override-channels",
                "-c",
                "conda-forge",
                f"spacy-model-{NAME}={MODEL_VERSION}",
            )
            command = [conda, "create", "-y", "--no-deps", "-p", str(folder / "conda"), *source]
            subprocess.run(command, capture_output=True)
        return known_cause(error)
    return None

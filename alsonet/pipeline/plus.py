"""Make `alsonet-plus` from `alsonet`, whole or without one of its ingredients."""

import time
from dataclasses import replace
from statistics import median

from alsonet.consensus.neighbours import Neighbours
from alsonet.consensus.phrasebook import Phrasebook
from alsonet.consensus.settings import Ingredient
from alsonet.consensus.texts import Texts
from alsonet.consensus.whole_model import WholeModel
from alsonet.evaluation.cider import cider_by_clip
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.text.tokens import tokenise

MAX_CALIBRATION_CLIPS, TIMED_CLIPS = 500, 60


def make_plus(
    model: WholeModel,
    texts: Texts,
    corpus: Corpus,
    features: Features,
    without: Ingredient | None = None,
) -> WholeModel:
    frames = model.card.architecture.network.frames
    if without == "phrasebook":
        return model.with_neighbours(Neighbours.fit(corpus, features, frames))
    if without is not None:
        texts = texts.without_extra()
    if without == "text_tower":
        texts = Texts(texts.clips, texts.vectors[:, :0])
    book = Phrasebook.fit(texts, features, corpus.words, corpus.max_length, frames)
    return model.with_phrasebook(book)


def calibrated(model: WholeModel, corpus: Corpus, features: Features) -> tuple[WholeModel, float]:
    """With `expected_cider` scaled so that its mean is the validation clips' CIDEr; and that."""
    assert model.phrasebook is not None
    clips = list(corpus.val)[:MAX_CALIBRATION_CLIPS]
    book = replace(model.phrasebook, cider_scale=1)
    captions = list(model.with_phrasebook(book).generator().generate_stored(features, clips))
    references = [[" ".join(tokenise(text)) for text in corpus.val[c].references] for c in clips]
    earned = cider_by_clip([caption.text for caption in captions], references).sum()
    expected = sum(caption.expected_cider or 0 for caption in captions)
    scale = round(float(earned / expected), 4) if earned and expected else 1
    return model.with_phrasebook(replace(book, cider_scale=scale)), float(earned / len(clips))


def decoding_seconds(model: WholeModel, corpus: Corpus, features: Features) -> float:
    """The median for a clip that comes alone."""
    generator, seconds = model.generator(), []
    for clip in (list(corpus.val) * TIMED_CLIPS)[:TIMED_CLIPS]:
        start = time.perf_counter()
        next(generator.generate_stored(features, [clip]))
        seconds.append(time.perf_counter() - start)
    return median(seconds)

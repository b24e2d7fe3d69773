"""The memory has work to do on the sample. Run with `-s` to see the figures."""

from pathlib import Path

import numpy as np
import pytest

from alsonet.paragraph.corpus import ParagraphCorpus
from alsonet.paragraph.network import ParagraphModel
from alsonet.store.features import Features

ROOT = Path(__file__).parents[2]
WORK, MODEL = ROOT / "work/sample-paragraphs", ROOT / "models/sample-paragraphs/vltint"


@pytest.mark.skipif(not MODEL.exists(), reason="needs the sample's model: `make paragraph`")
def test_without_memory_the_words_that_need_it_go_wrong():
    corpus, features = (
        ParagraphCorpus.load(WORK / "corpus.json"),
        Features.load(WORK / "features.h5"),
    )
    forgetful = ParagraphModel.load(MODEL.with_name("vltint-no-memory"))
    truths = [event.sentence.lower() for video in corpus.test.values() for event in video.events]

    def accuracy(model):
        written = [sentence for video in model.write(corpus.test, features) for sentence in video]
        pairs = list(zip(written, truths, strict=True))
        return {w: np.mean([(w in a) == (w in b) for a, b in pairs]) for w in ("then it", "again")}

    whole, without = accuracy(ParagraphModel.load(MODEL)), accuracy(forgetful)
    print(f"{len(truths)} sentences; with memory {whole}, without {without}")
    assert whole["then it"] > without["then it"] + 0.15
    assert whole["again"] > without["again"] + 0.1

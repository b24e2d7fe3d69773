"""The sample's trained captioner reads the video. Run with `-s` to see the figures."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from alsonet.captioning.loaded_model import load_model
from alsonet.data.sample import NOUNS, SCENES, VERBS
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.statistics import originality
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "models/sample/alsonet"
FORMS = {action: {form for verb in verbs for form in verb} for action, verbs in VERBS.items()}

pytestmark = pytest.mark.skipif(not MODEL.exists(), reason="needs the sample's model: `make model`")


def caption_test_clips(shuffled=False):
    corpus = Corpus.load(ROOT / "work/sample/corpus.json")
    features, clips = Features.load(ROOT / "work/sample/features.h5"), list(corpus.test)
    if shuffled:
        numbers = np.random.default_rng(0).permutation([features.clip_numbers[c] for c in clips])
        features = replace(features, clip_numbers=dict(zip(clips, numbers, strict=True)))
    captions = list(load_model(MODEL).generator().generate_stored(features, clips))
    references = [clip.references for clip in corpus.test.values()]
    cider = cider_by_clip([caption.text for caption in captions], references).mean()
    return dict(zip(clips, captions, strict=True)), cider


def test_it_names_the_right_verb_and_noun_and_no_other():
    scenes = json.loads((ROOT / "data/sample" / SCENES).read_text())
    right = []
    for clip, caption in caption_test_clips()[0].items():
        verbs = set().union(*FORMS.values()).intersection(caption.words)
        right_verb = bool(verbs) and verbs <= FORMS[scenes[clip]["action"]]
        right.append(
            right_verb and set(NOUNS).intersection(caption.words) == {scenes[clip]["noun"]}
        )
    print(f"right verb and noun: {100 * np.mean(right):.0f}%")
    assert np.mean(right) >= 0.8


def test_under_a_tenth_of_its_captions_stutter():
    captions = [caption.words for caption in caption_test_clips()[0].values()]
    assert originality(captions, ())["repeats"] < 10


def test_shuffled_features_halve_cider():
    own, shuffled = caption_test_clips()[1], caption_test_clips(shuffled=True)[1]
    print(f"CIDEr {own:.1f}, shuffled {shuffled:.1f}")
    assert shuffled <= own / 2

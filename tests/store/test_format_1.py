"""What the first release stored still opens whole."""

import json

import numpy as np
import pytest
from format1 import DESCRIPTION, tensor, values, write_files

from alsonet import Captioner
from alsonet.paragraph.network import ParagraphModel
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

FROZEN = json.loads(DESCRIPTION.read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    write_files(folder, FROZEN)
    return folder


@pytest.mark.parametrize("decoder", FROZEN["captions"])
def test_a_model_gives_the_captions_that_it_gave(folder, decoder):
    store = Features.load(folder / "features.h5")
    clips = [{s: store.vectors(s, clip) for s in store.widths} for clip in FROZEN["clips"]]
    results = Captioner(folder / "model").caption_features(clips, decoder=decoder)
    assert [result.caption for result in results] == FROZEN["captions"][decoder]


def test_features_keep_their_vectors_and_recipes(folder):
    store = Features.load(folder / "features.h5")
    for stream, (recipe, width) in FROZEN["streams"].items():
        found = np.concatenate([store.vectors(stream, clip) for clip in FROZEN["clips"]])
        np.testing.assert_allclose(found, values(stream, (len(found), width)), atol=1e-3)
        assert store.recipes[stream].model_dump(exclude_unset=True) == recipe


def test_a_corpus_keeps_every_field(folder):
    found = Corpus.load(folder / "corpus.json").model_dump()
    added = {"drafters": [], "drafted": {}, "started_from": "", "start_digest": ""}
    added |= {"learned": [], "copies": {}}
    assert {"format_version": 1, **found} == FROZEN["json"]["corpus.json"] | added


def test_a_paragraph_model_keeps_every_weight(folder):
    found = ParagraphModel.load(folder / "paragraphs").network.state_dict()
    stored = FROZEN["safetensors"]["paragraphs/model.safetensors"]
    assert found.keys() == stored.keys()
    for name, description in stored.items():
        np.testing.assert_array_equal(found[name], tensor(name, description))

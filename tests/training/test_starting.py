"""`train.start_from`."""

import shutil

import pytest
import torch
from tiny import job_with

from alsonet.build.warm_start import find_starting_point
from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.data.corpus import build_corpus
from alsonet.data.settings import CorpusSettings
from alsonet.model.folder import TrainedModel
from alsonet.pipeline.paths import Paths
from alsonet.store.features import Features, Stream
from alsonet.training.trainer import build_network

CLIPS = [Clip(name, "train", ("a zebra is sleeping", "a man runs")) for name in "ab"]


def starting(name):
    return find_starting_point(str(name), [Paths("mine").models, Paths("mine").work])


def test_the_words_and_verbs_are_extended_and_the_network_computes_as_before(toy):
    earlier = TrainedModel.load(toy.model)
    corpus = build_corpus(CLIPS, CorpusSettings(max_length=9), starting(toy.model))
    assert corpus.words == [*earlier.config.words, "runs", "sleeping", "zebra"]
    assert corpus.verbs == [*earlier.config.verbs, "sleep"]
    assert corpus.verb_forms["run"] == ["running", "runs"]
    streams = {s: Stream.of([vectors]) for s, vectors in toy.rows["red"].items()}
    features = Features({"a": 0}, streams, earlier.config.features)
    job = job_with(seed=5, network=job_with().network.model_copy(update={"width": 4}))
    network = build_network(job, corpus, features, None, earlier.network).eval()
    batch = {s: torch.from_numpy(each).float() for s, each in features.take(["a"], 3).items()}
    before, after = earlier.network.encode(batch), network.encode(batch)
    torch.testing.assert_close(after.verb_logits[:, :-1], before.verb_logits)
    torch.testing.assert_close(after.memory.keys, before.memory.keys)
    words = [each.decoder.to_logits.weight for each in (network, earlier.network)]
    torch.testing.assert_close(words[0][:-3], words[1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rows": 9, "precision": "auto"}, None),
        ({"backbone": "other/one"}, "made another way, with the backbone"),
        ({"image_size": 64}, "with the image_size None and not 64"),
        (None, "has the stream appearance"),
    ],
)
def test_features_that_were_made_another_way_are_refused(toy, change, cause):
    start = starting(toy.model)
    recipes = {"motion": start.features["motion"]}
    if change:
        recipes["appearance"] = start.features["appearance"].model_copy(update=change)
    if cause is None:
        return start.require_alike(recipes)
    with pytest.raises(InputError, match=cause):
        start.require_alike(recipes)


def test_a_model_that_training_would_replace_is_refused(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="start from a copy"):
        starting(shutil.copytree(toy.model, "models/mine/alsonet"))

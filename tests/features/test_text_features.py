"""Features from text alone."""

import json

import numpy as np

from alsonet.data.clips import Annotations, Clip
from alsonet.features import text_features
from alsonet.features.backbones.text_tower import TextTower
from alsonet.features.extract import extract
from alsonet.features.settings import ExtractSettings
from alsonet.store.features import Features


def test_text_stands_in_for_frames_and_only_training_text_places_it(tmp_path, siglip_with_text):
    texts = {"a man": "train", "a dog runs": "train", "dog": "train", "man": "val", "runs": "val"}
    clips = [Clip(text, split, (text,)) for text, split in (texts | {"a": "test"}).items()]
    settings = ExtractSettings(
        appearance=str(siglip_with_text), from_text=True, precision="float32"
    )
    found = extract(tmp_path, Annotations("own", clips), settings, tmp_path / "f.h5", tmp_path)
    features = Features.load(tmp_path / "f.h5")
    assert found.usable == list(texts) and list(features.widths) == ["appearance"]
    vectors = TextTower.of(features.recipes["appearance"]).embed(list(texts), tmp_path)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    directions = vectors - vectors[:3].mean(0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    stored = features.take(list(texts), 1)["appearance"][:, 0].astype(float)
    moved, expected = (each - each[0] for each in (stored, directions))
    np.testing.assert_allclose(moved / moved.std(), expected / expected.std(), atol=0.02)


def test_past_the_limit_the_varied_sentences_stay_and_each_reason_is_true(
    tmp_path, siglip_with_text, monkeypatch
):
    monkeypatch.setattr(text_features, "MAX_CLIPS", {"train": 3, "val": 2})
    texts = [*["a man runs"] * 20, "two dogs swim", "the cat sleeps", "?"]
    clips = [Clip(str(number), "train", (text,)) for number, text in enumerate(texts)]
    clips += [Clip(name, "test" if name == "z" else "val", ("a dog",)) for name in "wxyz"]
    settings = ExtractSettings(
        appearance=str(siglip_with_text), from_text=True, precision="float32"
    )
    found = extract(tmp_path, Annotations("own", clips), settings, tmp_path / "f.h5", tmp_path)
    assert {"20", "21"} < set(found.usable)
    assert {reason: len(names) for reason, names in found.left_out.items()} == {
        "no video, which a test clip needs": 1,
        "no word in its captions": 1,
        "no room: an even spread of 2 val clips are kept": 1,
        "no room: the most varied 3 train clips are kept": 19,
    }


def test_the_measured_centre_serves_only_the_backbone_that_it_was_measured_with(monkeypatch):
    blur, centre, _ = map(np.array, json.loads(text_features.CENTRE_FILE.read_text()).values())
    monkeypatch.setattr(text_features, "load_backbone", lambda *_: None)
    for own, is_known in [(blur * 1.02, True), (blur[::-1], False), (blur[:64], False)]:
        monkeypatch.setattr(text_features, "blur_vector", lambda _, own=own: own)
        found, _ = text_features.frame_centre(None, np.ones((1, len(own))))
        assert (len(found) == len(centre) and np.allclose(found, centre)) == is_known

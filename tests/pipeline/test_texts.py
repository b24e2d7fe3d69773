"""Which captions `alsonet-plus` is made from, and their vectors."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from hub import local_hub

from alsonet.common.errors import InputError
from alsonet.datasets.clip import Clip
from alsonet.extraction.text_tower import TextTower
from alsonet.pipeline import texts as module
from alsonet.pipeline.texts import gather_texts, with_inherited
from alsonet.store.features import Recipe
from alsonet.store.texts import Texts

CLIPS = [
    Clip("unseen", "train", ("A rhinoceros is walking.", "a rhinoceros")),
    Clip("seen", "train", ("A man is running", "a man is running with", "?")),
    Clip("val", "val", ("a zebra is eating",)),
    Clip("test", "test", ("a giraffe is eating",)),
]
WITH_INPUT = {"seen", "val"}


def embed(sentences):
    assert not any("eating" in sentence for sentence in sentences)
    return np.array([[1.0, "man" in sentence] for sentence in sentences])


def test_only_training_clips_count_and_those_with_an_input_come_first(tmp_path):
    gather_texts(CLIPS, WITH_INPUT, 20, embed).save(tmp_path / "texts")
    texts = Texts.load(tmp_path / "texts")
    assert [(clip.name, clip.has_input) for clip in texts.clips] == [
        ("seen", True),
        ("unseen", False),
    ]
    assert texts.clips[0].captions == ["a man is running", "a man is running with"]
    assert texts.clips[0].classes == ["DT NN VBZ VBG", None]
    np.testing.assert_allclose(texts.vectors, [[0.5**0.5] * 2, [1, 0]], atol=1e-3)
    assert (texts.extra_clips, texts.without_extra().clips) == (1, texts.clips[:1])


@pytest.mark.parametrize(("tower", "extra_text"), [(None, True), (embed, False)])
def test_extra_text_needs_a_tower_and_can_be_switched_off(tower, extra_text):
    texts = gather_texts(CLIPS, WITH_INPUT, 20, tower, extra_text)
    assert [clip.name for clip in texts.clips] == ["seen"]


def test_captions_that_are_not_meant_as_sentences_keep_their_style():
    clips = [Clip(text, "train", (text,)) for text in ("a red car", "an old bridge", "the sea")]
    texts = gather_texts(clips, {clip.name for clip in clips}, 20, None)
    assert all(clip.classes[0] for clip in texts.clips)


@pytest.mark.parametrize(("limit", "value"), [("MAX_CLIPS", 4), ("MAX_CAPTIONS", 8)])
def test_past_a_limit_clips_are_thinned_evenly_and_extra_text_goes_first(monkeypatch, limit, value):
    monkeypatch.setattr(module, limit, value)
    clips = [Clip(str(n), "train", ("a man is running",) * 2) for n in range(12)]
    texts = gather_texts(clips, set(map(str, range(4, 12))), 20, embed)
    assert [clip.name for clip in texts.clips] == ["4", "6", "8", "10"]


def test_an_earlier_models_clips_become_extra_text_within_the_limits(monkeypatch):
    own = gather_texts(CLIPS[1:], WITH_INPUT, 4, embed)
    long = Clip("long", "train", ("a man is running very fast", "a man is walking"))
    earlier = gather_texts([*CLIPS[:2], long], {"unseen", "seen", "long"}, 20, embed)
    monkeypatch.setattr(module, "MAX_CLIPS", 2)
    assert len(with_inherited(own, earlier, 4).clips) == 2
    monkeypatch.undo()
    both = with_inherited(own, earlier, 4)
    assert [clip.has_input for clip in both.clips] == [True, False, False, False]
    assert both.clips[-1].captions == ["a man is running", "a man is walking"]
    assert both.clips[-1].classes == [None, "DT NN VBZ VBG"]  # a cut one is never written
    assert (both.vectors[1:] == earlier.vectors).all()


def test_damaged_texts_give_one_line(tmp_path):
    gather_texts(CLIPS, WITH_INPUT, 20, embed).save(file := tmp_path / "texts.npz")
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"texts\.npz: damaged"):
        Texts.load(file)


@pytest.fixture
def with_tokenizer(siglip_with_text):
    return Recipe(backbone=str(siglip_with_text), rows=1, precision="float32")


def test_the_tower_gives_siglips_own_vectors_and_computes_each_once(with_tokenizer, tmp_path):
    found = TextTower.of(with_tokenizer).embed(
        ["a man runs", "a dog", "a man runs"], tmp_path / "c"
    )
    tokens = torch.ones(3, 64, dtype=torch.long)
    tokens[::2, :3], tokens[1, :2] = torch.tensor([2, 3, 5]), torch.tensor([2, 4])
    whole = transformers.SiglipModel.from_pretrained(with_tokenizer.backbone)
    np.testing.assert_allclose(found, whole.text_model(tokens).pooler_output.detach(), atol=1e-5)
    again = TextTower.of(with_tokenizer)
    again._vectors = None
    assert (again.embed(["a dog"], tmp_path / "c") == found[1]).all()


def test_other_backbones_and_a_siglip_without_its_tokenizer_do_without(
    image_model, siglip_model, capsys
):
    for backbone in None, str(image_model):
        assert TextTower.of(Recipe(backbone=backbone, rows=1)) is None
    assert capsys.readouterr().err == ""
    assert TextTower.of(Recipe(backbone=str(siglip_model), rows=1)) is None
    assert "does without the text tower" in capsys.readouterr().err


def test_the_tokenizer_is_fetched_when_only_the_image_tower_is_on_disk(siglip_with_text, tmp_path):
    program = """
from alsonet.extraction.text_tower import TextTower
from alsonet.store.features import Recipe
from alsonet.video.loading import pin_revision
assert TextTower.of(pin_revision(Recipe(backbone="someone/siglip", rows=1)))
"""
    with local_hub(lambda path: (siglip_with_text / path.split("/")[-1], "a" * 40)) as hub:
        environment = os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)}
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_a_tokenizer_that_lacks_its_vocabulary_is_not_used(siglip_model, tmp_path, capsys):
    folder = shutil.copytree(siglip_model, tmp_path / "siglip2")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "GemmaTokenizer"}')
    assert TextTower.of(Recipe(backbone=str(folder), rows=1)) is None
    assert "its tokenizer has no vocabulary" in capsys.readouterr().err

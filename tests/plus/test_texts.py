"""Which captions `alsonet-plus` is made from, and their vectors."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hub import local_hub
from hypothesis import given, settings
from hypothesis import strategies as st

from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.data.copies import prints_to_seek
from alsonet.features.backbones.text_tower import TextTower
from alsonet.plus import gathering as module
from alsonet.plus.gathering import gather_texts, left_out_notes, with_inherited
from alsonet.plus.phrasebook import Phrasebook
from alsonet.plus.texts import Texts, learned_by
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe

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
    assert texts.clips[0].classes == ["DT NN VBZ VBG", "DT NN VBZ VBG IN"]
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


@pytest.mark.parametrize("limit", ["MAX_CLIPS", "MAX_CAPTIONS"])
def test_past_a_limit_the_corrected_and_the_varied_stay_and_the_rest_is_counted(monkeypatch, limit):
    monkeypatch.setattr(module, limit, 3)
    texts = [*["a man is running"] * 6, "two dogs swim", "the cat sleeps", "some birds sing"]
    clips = [Clip(str(n), "train", (text,)) for n, text in enumerate(texts)]
    clips[2] = replace(clips[2], corrected=clips[2].captions)
    found = gather_texts(clips, set(map(str, range(8))), 20, embed)
    assert {"2"} < {clip.name for clip in found.clips} < set(map(str, range(8)))
    assert {clip.name for clip in found.clips} & {"6", "7"}
    assert left_out_notes(found, clips, 20)[0].startswith("6 clip(s) are left out, because")


WHOLE = [f"a {who} is running" for who in ("man", "dog", "cat", "boy", "cow", "hen")]
SLIPS = ["sunset over a harbour", "man walks", "a man is running with", "a dog is ride a a dog"]


@settings(max_examples=12)
@given(st.lists(st.lists(st.sampled_from(WHOLE + SLIPS), min_size=1, max_size=8), max_size=5))
def test_grammar_bars_only_slips_among_many_captions_and_counts_them(captions):
    clips = [Clip(str(n), "train", tuple(own)) for n, own in enumerate([WHOLE, *captions])]
    texts, barred = gather_texts(clips, {clip.name for clip in clips}, 20, None), 0
    for clip in texts.clips:
        is_crowd = len(clip.captions) >= 5 and not set(WHOLE).isdisjoint(clip.captions)
        expected = [not is_crowd or caption in WHOLE for caption in clip.captions]
        assert list(map(bool, clip.classes)) == expected
        barred += expected.count(False)
    counts = [int(note.split()[0]) for note in left_out_notes(texts, clips, 20)]
    assert counts == [barred] * bool(barred)


def test_a_correction_is_never_barred_and_replaces_its_clips_drafts():
    mine = "Man shakes hands with another man"
    clips = [
        Clip("a", "train", tuple(WHOLE)),
        Clip("b", "train", (*WHOLE, mine), corrected=(mine,)),
    ]
    texts = gather_texts(clips, {"a", "b"}, 20, None)
    assert texts.clips[1].captions == [mine.lower()]
    stream = Stream.of([np.eye(1, 2), np.eye(1, 2, 1)])
    features = Features({"a": 0, "b": 1}, {"appearance": stream}, {})
    book = Phrasebook.fit(texts, features, [], 20, 1)
    assert book.grammar.faults(np.array([book.vocabulary.encode(mine.lower().split())])) == [0]
    assert (
        "1 caption(s) are longer" in left_out_notes(gather_texts(clips, "ab", 5, None), clips, 5)[0]
    )


def test_texts_of_version_1_open_whole_and_know_their_clips(tmp_path):
    clip = {"name": "secret", "has_input": True, "captions": ["a man runs"], "classes": [None]}
    stored = np.frombuffer(json.dumps({"clips": [clip]}).encode(), np.uint8)
    np.savez(tmp_path / "texts.npz", format_version=1, clips=stored, vectors=np.ones((1, 2)))
    assert Texts.load(tmp_path / "texts.npz").clips[0].model_dump().items() >= clip.items()
    learned = learned_by(tmp_path)
    assert learned.knows(prints_to_seek(Clip("secret", "test", ("A man runs.",)), {}))
    assert not learned.knows(prints_to_seek(Clip("other", "test", ("A man runs.",)), {}))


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
    again = replace(TextTower.of(with_tokenizer), vectors=None)
    assert (again.embed(["a dog"], tmp_path / "c") == found[1]).all()


def test_other_backbones_have_no_tower_and_a_siglip_without_its_tokenizer_is_an_error(
    image_model, siglip_model
):
    for backbone in None, str(image_model):
        assert TextTower.of(Recipe(backbone=backbone, rows=1)) is None
    with pytest.raises(InputError, match="training needs its tokenizer"):
        TextTower.of(Recipe(backbone=str(siglip_model), rows=1))


def test_the_tokenizer_is_fetched_when_only_the_image_tower_is_on_disk(
    siglip_with_text, tmp_path, warm
):
    program = """
from alsonet.features.backbones.text_tower import TextTower
from alsonet.store.features import Recipe
from alsonet.features.backbones.loading import pin_revision
assert TextTower.of(pin_revision(Recipe(backbone="someone/siglip", rows=1)))
"""
    with local_hub(lambda path: (siglip_with_text / path.split("/")[-1], "a" * 40)) as hub:
        environment = os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)}
        subprocess.run([*warm, "-c", program], env=environment, check=True)


def test_a_tokenizer_that_lacks_its_vocabulary_is_an_error(siglip_model, tmp_path):
    folder = shutil.copytree(siglip_model, tmp_path / "siglip2")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "GemmaTokenizer"}')
    with pytest.raises(InputError, match="its tokenizer has no vocabulary"):
        TextTower.of(Recipe(backbone=str(folder), rows=1))


def test_the_tower_in_int8_agrees_with_float32_and_then_starts_without_torch(with_tokenizer):
    quick = TextTower.of(recipe := with_tokenizer.model_copy(update={"precision": "auto"}))
    texts = ["a man runs", "a dog", "dog " * 99]
    found, expected = (
        torch.tensor(t.vectors(texts)) for t in (quick, TextTower.of(with_tokenizer))
    )
    assert quick.arithmetic == "int8" and torch.cosine_similarity(found, expected).min() > 0.99
    program = f"""
import sys
from alsonet.features.backbones.int8 import Recipe, load_int8_tower
assert load_int8_tower({recipe!r})(["a dog"]).shape == (1, 64) and "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)

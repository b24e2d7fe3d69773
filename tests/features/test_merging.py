import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from media import features_of, noisy_frames, write_video

from alsonet.features.backbones.image_model import MergingSiglip, merge
from alsonet.features.backbones.loading import load_backbone
from alsonet.store.recipes import Recipe


def test_the_closest_pair_becomes_its_weighted_mean():
    keys = torch.tensor([[[1.0, 0], [0, 1], [0.1, 5], [-1, -1]]])  # 1 and 2 are alike
    x, sizes = merge(
        torch.tensor([[[1.0], [2], [6], [9]]]), torch.tensor([[[1.0], [3], [1], [1]]]), keys, 1
    )
    assert (x.flatten().tolist(), sizes.flatten().tolist()) == ([1, 3, 9], [1, 4, 1])


@given(st.integers(0, 99), st.integers(2, 30), st.floats(0, 0.5))
def test_merging_keeps_every_patch_and_the_mean(seed, tokens, share):
    x, keys = torch.randn(2, 3, tokens, 5, generator=torch.Generator().manual_seed(seed))
    merged, sizes = merge(x, torch.ones(3, tokens, 1), keys, int(share * tokens))
    assert merged.shape[1] == tokens - int(share * tokens)
    assert sizes.sum(1).flatten().tolist() == [tokens] * 3
    torch.testing.assert_close((merged * sizes).sum(1), x.sum(1), atol=1e-4, rtol=0)


@torch.no_grad()
def test_merging_equal_patches_changes_nothing(siglip_model):
    tower = transformers.SiglipModel.from_pretrained(siglip_model).vision_model
    tower.embeddings.position_embedding.weight.zero_()
    pixels = torch.randn(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    pixels[:, :, :16] = 0.7  # half the patches are the same
    found = MergingSiglip(tower, 0.2, resized=False)(pixels)
    torch.testing.assert_close(found, tower(pixels).pooler_output, atol=1e-4, rtol=0)


@pytest.mark.parametrize("side", [None, 48])
def test_int8_merges_as_float32_does(siglip_model, tmp_path, side):
    video = write_video(tmp_path / "a.mp4", noisy_frames(4))

    def features(**settings):
        recipe = Recipe(backbone=str(siglip_model), rows=4, image_size=side, **settings)
        backbone = load_backbone("appearance", recipe)
        assert backbone.arithmetic == settings.get("precision", "int8")
        return features_of(backbone, [video])[0].astype(float)

    merged = features(merge_tokens=0.25, precision="float32")
    quick, whole = features(merge_tokens=0.25), features(precision="float32")
    assert np.median(np.abs(quick - merged)) < np.median(np.abs(whole - merged))


def test_half_precision_does_not_change_which_tokens_merge():
    x, keys = torch.randn(2, 2, 40, 8, generator=torch.Generator().manual_seed(0))
    keys, sizes = 1 + 0.01 * keys, torch.ones(2, 40, 1)  # so alike that bfloat16 sees only ties
    with torch.autocast("cpu", torch.bfloat16):
        found, _ = merge(x, sizes, keys, 10)
    torch.testing.assert_close(found, merge(x, sizes, keys, 10)[0])

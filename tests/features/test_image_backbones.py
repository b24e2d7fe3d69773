"""Image models that are unlike SigLIP and ResNet."""

import numpy as np
import pytest
import torch
import transformers

from alsonet.common.errors import InputError
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.backbones.pretrained import trial_picture
from alsonet.store.recipes import Recipe

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
VIT = TINY | {"image_size": 32, "patch_size": 8}
SQUARE = '{"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}'


def load(folder, model=None, processor=SQUARE, **recipe):
    if model is not None:
        model.save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(processor)
    recipe = Recipe(backbone=str(folder), rows=1, precision="float32", **recipe)
    return load_backbone("appearance", recipe)


def vector(backbone):
    return backbone.embed(backbone.prepare(trial_picture())[None])


def test_a_masked_autoencoder_sees_the_whole_picture(tmp_path):
    backbone = load(tmp_path, transformers.ViTMAEModel(transformers.ViTMAEConfig(**VIT)))
    np.testing.assert_allclose(vector(backbone), vector(backbone), atol=1e-5)


def test_a_model_with_random_features_is_refused(tmp_path, monkeypatch):
    torch.manual_seed(0)  # some random weights hardly pass the noise on
    forward = transformers.ViTModel.forward

    def noisy(self, pixel_values):
        return forward(self, pixel_values + torch.randn_like(pixel_values))

    monkeypatch.setattr(transformers.ViTModel, "forward", noisy)
    with pytest.raises(InputError, match="other features each time"):
        load(tmp_path, transformers.ViTModel(transformers.ViTConfig(**VIT)))


def test_naflex_is_named(tmp_path):
    model = transformers.Siglip2VisionModel(transformers.Siglip2VisionConfig(**TINY))
    with pytest.raises(InputError, match="NaFlex is not supported"):
        load(tmp_path, model, '{"image_processor_type": "Siglip2ImageProcessor"}')


@pytest.mark.parametrize("merge_tokens", [0, 0.14])
def test_siglip_takes_another_image_size(siglip_model, merge_tokens):
    backbone = load(siglip_model, image_size=48, merge_tokens=merge_tokens)
    assert (backbone.prepare(trial_picture()).shape, vector(backbone).shape) == (
        (3, 48, 48),
        (1, 64),
    )


def test_vit_takes_another_image_size(tmp_path):
    backbone = load(tmp_path, transformers.ViTModel(transformers.ViTConfig(**VIT)), image_size=48)
    assert (backbone.prepare(trial_picture()).shape, vector(backbone).shape) == (
        (3, 48, 48),
        (1, 8),
    )


def test_a_missing_package_is_named(tmp_path):
    if transformers.utils.is_timm_available():
        pytest.skip("needs timm to be absent")
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    with pytest.raises(InputError, match=r"needs a package that is not installed .*timm"):
        load(tmp_path)

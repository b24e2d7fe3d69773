"""Convert an image or a text tower to int8, with the help of made-up pictures or sentences."""

from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageFilter
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers.utils.hub import cached_file

from alsonet.features.backbones.attention import attend
from alsonet.features.backbones.image_model import ImageBackbone
from alsonet.features.backbones.onnx_export import quantised
from alsonet.features.backbones.precision import Compute
from alsonet.features.backbones.preprocessing import Preparation
from alsonet.features.backbones.pretrained import disk_first, loading
from alsonet.features.backbones.text_tower import TextModel
from alsonet.store.recipes import Recipe

RANGE_PICTURES, TRIAL_PICTURES = 4, 4

SENTENCES = [
    "a dog",
    "A man is slicing an onion in a kitchen.",
    "two children's red bicycles lean against the wall of an old caf\u00e9 at night",
    "someone plays a video game, a screen shows 3 cars racing, a crowd cheers, " * 5,
    "stir the sauce",
    "a woman sings on a stage",
    "a large aeroplane flies over snowy mountains, a plane in the sky, a jet is landing",
    "a plate with rice and broccoli on a wooden table",
    "people are walking down a busy street",
    "a cat sleeps on a sofa",
    "a news anchor talks about the weather",
    "boats in a harbour at sunset, several ships lie on calm water, the sun sets over the sea",
]


def convert_image_tower(recipe: Recipe) -> tuple[bytes, Preparation] | None:
    """The graph, and how to fit a frame to it. None if int8 would not be quicker and as good."""
    backbone = ImageBackbone(recipe, Compute(torch.device("cpu")))
    pictures = [_generated_picture(seed) for seed in range(RANGE_PICTURES + TRIAL_PICTURES)]
    if (preparation := _preparation(backbone, pictures)) is None:
        return None
    frames = np.stack([preparation.fit(picture) for picture in pictures[RANGE_PICTURES:]])
    inputs = np.stack([backbone.prepare(picture) for picture in pictures[:RANGE_PICTURES]])
    network = _FromBytes(backbone.network, preparation)
    graph = quantised(network, partial(backbone.embed, inputs), frames)
    return (graph, preparation) if graph else None


class _FromBytes(nn.Module):
    def __init__(self, network: nn.Module, preparation: Preparation) -> None:
        super().__init__()
        self.network, self.preparation = network, preparation

    def forward(self, frames: Tensor) -> Any:
        return self.network(self.preparation.normalise(frames))


def _preparation(backbone: ImageBackbone, pictures: list[Image.Image]) -> Preparation | None:
    """Ours in place of the model's own processor, if the two give the same pixels."""
    try:
        preparation = Preparation.of(backbone.processor.to_dict() | backbone.sizes)
        for picture in pictures:
            ours = preparation.normalise(torch.tensor(preparation.fit(picture)))
            torch.testing.assert_close(ours.numpy(), backbone.prepare(picture), atol=1e-4, rtol=0)
    except (AssertionError, KeyError, TypeError):
        return None
    return preparation


def _generated_picture(seed: int) -> Image.Image:
    """Overlapping shapes of many sizes, which have much the same statistics as photographs."""
    rng = np.random.default_rng(seed)
    size = (320, 240) if seed % 2 else (240, 300)
    picture = Image.new("RGB", size, tuple(rng.integers(256, size=3).tolist()))
    draw = ImageDraw.Draw(picture)
    for radius in np.sort(5 / rng.uniform(0.03, 1, (10, 40, 150, 500)[seed % 4]))[::-1]:
        centre, radii = rng.uniform(0, size), radius * np.array([rng.uniform(0.4, 1.6), 1])
        colour = np.clip(rng.uniform(0, 255) + rng.normal(0, 35, 3), 0, 255).astype(int)
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape([*(centre - radii), *(centre + radii)], fill=tuple(colour.tolist()))
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))


def convert_text_tower(recipe: Recipe) -> tuple[bytes, str] | None:
    """The graph, and its tokenizer as JSON. None if int8 would not be quicker and as good."""
    if (model := TextModel.of(recipe)) is None:
        return None
    with loading(model.name, "text"):
        find = partial(cached_file, filename="tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(str(disk_first(find, model.name, recipe.revision)))
        except OSError:
            return None
    tokens = model.tokens(SENTENCES).numpy()
    tokenizer.enable_truncation(tokens.shape[1])
    tokenizer.enable_padding(length=tokens.shape[1], pad_id=model.tokenizer.pad_token_id)
    if not np.array_equal([tokenizer.encode(each).ids for each in SENTENCES], tokens):
        return None
    network, (for_ranges, trial) = _Pooled(model.network), np.split(tokens, 2)
    graph = quantised(network, partial(network, torch.tensor(for_ranges)), trial)
    return (graph, tokenizer.to_str()) if graph else None


class _Pooled(nn.Module):
    """Its table of words is no parameter, so that it does not count as arithmetic."""

    words: Tensor

    def __init__(self, network: Any) -> None:
        super().__init__()
        tower = getattr(network, "text_model", network)
        self.register_buffer("words", tower.embeddings.token_embedding.weight.detach().half())
        self.places = tower.embeddings.position_embedding.weight
        self.layers, self.norm, self.head = tower.encoder.layers, tower.final_layer_norm, tower.head

    def forward(self, tokens: Tensor) -> Any:
        x = F.embedding(tokens, self.words).float() + self.places
        for layer in self.layers:
            x = x + attend(layer.self_attn, layer.layer_norm1(x))[0]
            x = x[:, -1:] if layer is self.layers[-1] else x  # no other place is read
            x = x + layer.mlp(layer.layer_norm2(x))
        return self.head(self.norm(x[:, 0]))

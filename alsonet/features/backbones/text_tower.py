"""Embed sentences with SigLIP's text tower, in the fastest arithmetic, through a cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from alsonet.common.caching import remembered, versions
from alsonet.common.errors import InputError
from alsonet.common.files import digest
from alsonet.features.backbones.int8 import load_int8_tower
from alsonet.features.backbones.precision import Compute
from alsonet.store.recipes import Arithmetic, Recipe

SENTENCES_AT_ONCE = 32


@dataclass(frozen=True)
class TextTower:
    recipe: Recipe
    arithmetic: Arithmetic
    vectors: Callable[[Sequence[str]], np.ndarray]

    @classmethod
    def of(cls, recipe: Recipe | None) -> Self | None:
        """The tower that shares a space with this appearance stream, if there is one."""
        if recipe is None or recipe.backbone is None:
            return None
        compute = Compute.choose(None, recipe.precision)
        may_convert = compute.device.type == "cpu" and recipe.precision == "auto"
        if may_convert and (quick := load_int8_tower(recipe)):
            return cls(recipe, "int8", quick)

        if (model := TextModel.of(recipe)) is None:
            return None
        return cls(recipe, compute.arithmetic, partial(model.vectors, compute=compute))

    def embed(self, sentences: Sequence[str], cache: Path) -> np.ndarray:
        """[sentences, width]. Each is computed once, also across runs that were killed."""
        name = str(self.recipe.backbone)
        network = name, str(self.recipe.revision), self.arithmetic
        libraries = versions("torch", "transformers", "tokenizers", "onnxruntime")
        key = digest(filter(Path.exists, [Path(name)]), *network, libraries)
        found = remembered(
            cache / f"text-{key}.sqlite",
            sentences,
            lambda batch: map(bytes, self.vectors(batch)),
            "embedding captions",
            SENTENCES_AT_ONCE,
        )
        return np.stack([np.frombuffer(found[each], np.float32) for each in sentences])


class TextModel:
    def __init__(self, recipe: Recipe, config: Any, tokenizer: Any) -> None:
        self.name, self._revision = str(recipe.backbone), recipe.revision
        self._config, self.tokenizer = config, tokenizer

    @classmethod
    def of(cls, recipe: Recipe) -> Self | None:
        """None if the backbone has no tower."""
        import transformers  # slow, and a tower in int8 does without it

        from alsonet.features.backbones.pretrained import load_pretrained, load_tokenizing, loading

        with loading(name := str(recipe.backbone), "image"):
            config = load_pretrained(transformers.AutoConfig, name, recipe.revision)
        if config.model_type != "siglip":
            return None
        try:
            with loading(name, "text"):
                tokenizer = load_tokenizing(transformers.AutoTokenizer, name, recipe.revision)
                return cls(recipe, config.text_config, tokenizer)
        except InputError as error:
            raise InputError(f"{error}; training needs its tokenizer") from None

    @cached_property
    def network(self) -> Any:
        import transformers

        from alsonet.features.backbones.pretrained import disk_first, loading

        with loading(self.name, "text"):
            load = partial(transformers.SiglipTextModel.from_pretrained, config=self._config)
            network: Any = disk_first(load, self.name, self._revision)
        return network.eval()

    def tokens(self, sentences: Sequence[str]) -> Tensor:
        # SigLIP reads its vector off the last place, so shorter padding gives another.
        length = self._config.max_position_embeddings
        tokens: Tensor = self.tokenizer(
            sentences, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )["input_ids"]
        return tokens

    def vectors(self, sentences: Sequence[str], compute: Compute) -> np.ndarray:
        network = self.network.to(compute.device, getattr(torch, compute.arithmetic))
        tokens = self.tokens(sentences).to(compute.device)
        return compute.run(self.name, lambda: network(input_ids=tokens).pooler_output)

    @torch.inference_mode()
    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The mean input embedding of each word's pieces. Punctuation has none, and gets zeros."""
        table = self.network.get_input_embeddings().weight.float().cpu()
        pieces = self.tokenizer(list(words), add_special_tokens=False)["input_ids"]
        return np.asarray(torch.stack([table[ids].sum(0) / max(1, len(ids)) for ids in pieces]))

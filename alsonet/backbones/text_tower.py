"""Embed sentences with the text tower of a SigLIP backbone, through a cache."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers

from alsonet.backbones.arithmetic import Compute
from alsonet.backbones.pretrained import disk_first, load_tokenizing, loading
from alsonet.common.caching import versions
from alsonet.common.errors import InputError
from alsonet.common.files import digest
from alsonet.common.progress import Progress
from alsonet.store.features import Recipe

SENTENCES_AT_ONCE = 32


class TextTower:
    def __init__(self, recipe: Recipe, config: Any, tokenizer: Any) -> None:
        self._name, self._revision = str(recipe.backbone), recipe.revision
        self._config, self._tokenizer = config, tokenizer
        self._compute = Compute.choose(None, recipe.precision)

    @classmethod
    def of(cls, recipe: Recipe | None) -> Self | None:
        """The tower that shares a space with this appearance stream, if there is one."""
        if recipe is None or (name := recipe.backbone) is None:
            return None
        with loading(name, "image"):
            load = partial(transformers.AutoConfig.from_pretrained, trust_remote_code=False)
            config = disk_first(load, name, recipe.revision)
        if config.model_type != "siglip":
            return None
        try:
            with loading(name, "text"):
                tokenizer = load_tokenizing(transformers.AutoTokenizer, name, recipe.revision)
                return cls(recipe, config.text_config, tokenizer)
        except InputError as error:
            raise InputError(f"{error}; training needs its tokenizer") from None

    def embed(self, sentences: Sequence[str], cache: Path) -> np.ndarray:
        """[sentences, width]. Each is computed once, also across runs that were killed."""
        folder = [Path(self._name)] if Path(self._name).exists() else []
        network = self._name, str(self._revision), self._compute.arithmetic
        key = digest(folder, *network, versions("torch", "transformers", "tokenizers"))
        cache.mkdir(parents=True, exist_ok=True)
        file = cache / f"text-{key}.sqlite"
        try:
            with closing(sqlite3.connect(file)) as store:
                store.execute("create table if not exists vectors (text primary key, vector)")
                known = dict(store.execute("select * from vectors"))
                lacking = [each for each in dict.fromkeys(sentences) if each not in known]
                starts = range(0, len(lacking), SENTENCES_AT_ONCE)
                for start in Progress(starts, "embedding captions", unit="batch"):
                    batch = lacking[start : start + SENTENCES_AT_ONCE]
                    fresh = dict(zip(batch, map(bytes, self._vectors(batch)), strict=True))
                    with store:
                        store.executemany("replace into vectors values (?, ?)", fresh.items())
                    known |= fresh
        except sqlite3.Error as error:
            raise InputError(f"{file}: {error}") from None
        return np.stack([np.frombuffer(known[each], np.float32) for each in sentences])

    @torch.inference_mode()
    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The mean input embedding of each word's pieces. Punctuation has none, and gets zeros."""
        table = self._model.get_input_embeddings().weight.cpu()
        pieces = self._tokenizer(list(words), add_special_tokens=False)["input_ids"]
        return np.asarray(torch.stack([table[ids].sum(0) / max(1, len(ids)) for ids in pieces]))

    @cached_property
    def _model(self) -> Any:
        with loading(self._name, "text"):
            model = disk_first(
                partial(transformers.SiglipTextModel.from_pretrained, config=self._config),
                self._name,
                self._revision,
            )
        return model.to(self._compute.device, getattr(torch, self._compute.arithmetic)).eval()

    def _vectors(self, sentences: Sequence[str]) -> np.ndarray:
        # SigLIP reads its vector off the last place, so shorter padding gives another.
        length = self._config.max_position_embeddings
        tokens = self._tokenizer(
            sentences, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )["input_ids"].to(self._compute.device)
        return self._compute.run(self._name, lambda: self._model(input_ids=tokens).pooler_output)

"""SigLIP's text side: scene words, sentence vectors and starting word vectors."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tqdm import tqdm

from alsonet.common.devices import default_device
from alsonet.common.files import digest
from alsonet.common.versions import versions
from alsonet.extraction.computed import save_vectors
from alsonet.store.features import FEATURE_TYPE
from alsonet.video.pretrained import load_model, load_tokenizing, loading
from alsonet.video.revisions import revision_of

BATCH_TEXTS = 64
PROMPT = "a photo of {}"


class TextEncoder:
    """Its vectors are cached a batch at a time, so that a killed run goes on."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name, self._root = name, cache

    @cached_property
    def _cache(self) -> Path:
        sources = [Path(__file__), *([Path(self.name)] if Path(self.name).exists() else [])]
        libraries = versions("torch", "transformers", "tokenizers")
        return self._root / digest(sources, self.name, str(revision_of(self.name)), libraries)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        with loading(self.name, "SigLIP"):
            model, _ = load_model(self.name)
            if model.config.model_type != "siglip":
                raise ValueError(f"it is a {model.config.model_type} model")
            tokeniser = load_tokenizing(transformers.AutoTokenizer, self.name)
        return tokeniser, model.text_model.to(default_device())

    def embed(self, texts: Sequence[str], label: str) -> np.ndarray:
        """Unit vectors in the frames' space: [texts, width]."""
        vectors = []
        for start in tqdm(range(0, len(texts), BATCH_TEXTS), label, unit="batch", delay=1):
            batch = list(texts[start : start + BATCH_TEXTS])
            file = self._cache / f"{digest([], *batch)}.npy"
            if not file.exists():
                save_vectors(file, self._embed_batch(batch))
            vectors.append(np.load(file))
        return np.concatenate(vectors)

    @torch.inference_mode()
    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The mean input embedding of each word's pieces. Punctuation has none, and gets zeros."""
        tokeniser, model = self._parts
        table = model.embeddings.token_embedding.weight.cpu()
        pieces = tokeniser(list(words), add_special_tokens=False)["input_ids"]
        return np.asarray(torch.stack([table[ids].sum(0) / max(1, len(ids)) for ids in pieces]))

    @torch.inference_mode()
    def _embed_batch(self, texts: list[str]) -> np.ndarray:
        tokeniser, model = self._parts
        # SigLIP reads its last position, so it needs the full padding that it was trained with.
        length = model.config.max_position_embeddings
        ids = tokeniser(texts, padding="max_length", max_length=length, truncation=True)[
            "input_ids"
        ]
        pooled = model(input_ids=torch.tensor(ids, device=default_device())).pooler_output
        return np.asarray(torch.nn.functional.normalize(pooled).cpu()).astype(FEATURE_TYPE)


def nearest_words(frames: np.ndarray, word_vectors: np.ndarray, count: int) -> np.ndarray:
    """For each frame's vector, the places of the `count` nearest words, the nearest first."""
    similarity = frames.astype(np.float32) @ word_vectors.astype(np.float32, copy=False).T
    return np.argsort(-similarity, axis=1, kind="stable")[:, :count]

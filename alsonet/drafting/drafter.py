"""Choose the clips that stand best for an archive, and ask a video-language model about them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from alsonet.common.errors import InputError, first_line, print_warning
from alsonet.common.progress import Progress
from alsonet.data.sampling import evenly_spaced
from alsonet.features.backbones.embedding import embed_videos
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.backbones.precision import Compute
from alsonet.features.backbones.pretrained import (
    load_pretrained,
    load_tokenizing,
    loading,
)
from alsonet.features.settings import ExtractSettings
from alsonet.store.recipes import Recipe

MIN_POOL = 3000  # clips that are looked at; more are thinned evenly
MAX_TOKENS = 40
MAX_SIDE = 512  # of a frame, in pixels
SAMPLING = {"do_sample": True, "temperature": 0.7, "top_p": 0.9}
SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.!?])\s+(?=[A-Z])|\n")
PREAMBLE = re.compile(
    r"(in )?(the|this|these) (video|image|picture|clip|scene|frame)s?"
    r"(,| (shows?|depicts?|features?|showcases|captures|displays|is about|is of)( that)?) ",
    re.IGNORECASE,
)


class Drafter:
    def __init__(self, name: str, prompt: str, compute: Compute) -> None:
        self.name, self._prompt, self._compute = name, prompt, compute
        self._options: dict[str, Any] = {}
        with loading(name, "video-language"):
            kind: Any = transformers.AutoProcessor
            if load_pretrained(transformers.AutoConfig, name).model_type in ("smolvlm", "idefics3"):
                # It writes the same prompt as SmolVLM's own, which needs torchvision.
                kind = transformers.Idefics3Processor
                self._options = {"do_image_splitting": False, "size": {"longest_edge": MAX_SIDE}}
            dtype = getattr(torch, compute.arithmetic)
            model = load_pretrained(transformers.AutoModelForImageTextToText, name, dtype=dtype)
            self._model = model.to(compute.device).eval()
            self._processor = load_tokenizing(kind, name)

    @torch.inference_mode()
    def draft(self, frames: Sequence[Image.Image], count: int) -> list[str]:
        """Its likeliest sentence, then sampled ones. The same frames give the same sentences."""
        try:
            with torch.random.fork_rng():
                torch.manual_seed(0)
                answers = self._answers(self._inputs(frames), count)
        except FloatingPointError:
            if self._model.dtype == torch.float32:
                raise InputError(f"{self.name}: gives scores that are no numbers") from None
            print_warning(f"{self.name}: overflows in {self._compute.arithmetic}; using float32")
            self._model.float()
            return self.draft(frames, count)
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{self.name}: cannot describe frames ({first_line(error)})") from None
        return list(filter(None, map(first_sentence, answers)))

    def _inputs(self, frames: Sequence[Image.Image]) -> Any:
        content = [*({"type": "image"} for _ in frames), {"type": "text", "text": self._prompt}]
        text = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )
        inputs = self._processor(
            text=[text], images=[list(frames)], return_tensors="pt", **self._options
        )
        return inputs.to(self._compute.device, self._model.dtype)

    def _answers(self, inputs: Any, count: int) -> list[str]:
        """The frames cost most, so they are read once, and every answer goes on from there."""
        tokens = inputs["input_ids"]
        but_last = {
            key: value[:, :-1] if getattr(value, "shape", None) == tokens.shape else value
            for key, value in inputs.items()
        }
        cache = self._model(**but_last, use_cache=True).cache
        cache.batch_repeat_interleave(count)
        repeated = tokens.repeat(count, 1)
        written = self._model.generate(
            input_ids=repeated,
            attention_mask=torch.ones_like(repeated),
            cache=cache,
            max_new_tokens=MAX_TOKENS,
            logits_processor=[_require_numbers, _first_is_greedy],
            **SAMPLING,
        )
        new = written[:, tokens.shape[1] :]
        return list(self._processor.batch_decode(new, skip_special_tokens=True))


def _require_numbers(_: Tensor, scores: Tensor) -> Tensor:
    """The highest is NaN if any is. Minus infinity only bars a word."""
    if not scores.amax(-1).isfinite().all():
        raise FloatingPointError
    return scores


def _first_is_greedy(_: Tensor, scores: Tensor) -> Tensor:
    scores[
        0, torch.arange(scores.shape[1], device=scores.device) != scores[0].argmax()
    ] = -torch.inf
    return scores


def first_sentence(answer: str) -> str:
    """Without an opening such as "The video shows"."""
    sentence = " ".join(SENTENCE_END.split(answer.strip())[0].split())
    if opening := PREAMBLE.match(sentence):
        sentence = sentence[opening.end() :]
    return sentence[:1].upper() + sentence[1:]


def varied(
    videos: Sequence[Path], chosen: Sequence[Path], count: int, device: str | None
) -> list[Path]:
    """`count` of `videos` to go with those already `chosen`, judged by their middle frames."""
    pool = evenly_spaced(videos, max(MIN_POOL, count))
    if count >= len(pool):
        return pool
    recipe = Recipe(backbone=ExtractSettings().auto_appearance, rows=1)
    backbones = {"appearance": load_backbone("appearance", recipe, device)}
    paths, vectors = [*chosen[-MIN_POOL:], *pool], {}
    outcomes = embed_videos(backbones, paths)
    for path, outcome in zip(Progress(paths, "choosing", unit="clip"), outcomes, strict=True):
        if not isinstance(outcome, InputError):
            vectors[path] = outcome["appearance"][0]
    if not vectors:
        return pool[:count]  # drafting says what is wrong with each
    readable, taken = list(vectors), len(vectors.keys() - set(pool))
    return [readable[n] for n in covering(np.stack(list(vectors.values())), taken, count)]


def covering(vectors: np.ndarray, taken: int, count: int) -> list[int]:
    """Each next vector is the one that brings all the others closest to a chosen one.

    The first `taken` are chosen already. Unlike the farthest, that is seldom an oddity.
    """
    centred = vectors.astype(np.float32) - vectors.mean(0, dtype=np.float32)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    cosines = unit @ unit.T
    nearest, chosen = cosines[:taken].max(0, initial=-1), list(range(taken))
    for _ in range(min(count, len(vectors) - taken)):
        gains = np.maximum(cosines, nearest).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        nearest = np.maximum(nearest, cosines[chosen[-1]])
    return chosen[taken:]

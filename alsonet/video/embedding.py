"""Run a backbone over many videos: decoding overlaps with it, and batches span clips."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np

from alsonet.common.errors import InputError
from alsonet.store.features import FEATURE_TYPE, Recipe
from alsonet.video.motion import FlowBackbone

FLOW = "flow"
BATCH_ROWS = 16
CLIPS_AHEAD = 4

Outcome = np.ndarray | InputError


class Backbone(Protocol):
    def read(self, path: Path) -> np.ndarray:
        """Decode one video into the backbone's inputs, a row each."""

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """Turn a batch of inputs into features: [rows, width]."""


def load_backbone(stream: str, recipe: Recipe) -> Backbone:
    """Each kind is imported on demand, because torch and transformers take seconds."""
    name = str(recipe.backbone)
    if stream == "appearance":
        from alsonet.video.appearance import ImageBackbone

        return ImageBackbone(name, recipe.rows, recipe.image_size)
    if name == FLOW:
        return FlowBackbone(recipe.rows)
    if name.lower().endswith((".pth", ".pt")) or Path(name).is_file():
        from alsonet.video.resnext import ResNeXtBackbone

        return ResNeXtBackbone(Path(name), recipe.rows)
    from alsonet.video.video_model import VideoModelBackbone

    return VideoModelBackbone(name, recipe.rows)


def embed_videos(backbone: Backbone, paths: Iterable[Path]) -> Iterator[Outcome]:
    """Each video's features, or the reason that it has none, in the order given."""
    waiting: list[Outcome] = []
    for inputs in _read_ahead(backbone, paths):
        waiting.append(inputs)
        if sum(len(item) for item in waiting if isinstance(item, np.ndarray)) >= BATCH_ROWS:
            yield from _embed_together(backbone, waiting)
            waiting = []
    yield from _embed_together(backbone, waiting)


def _read_ahead(backbone: Backbone, paths: Iterable[Path]) -> Iterator[Outcome]:
    def read(path: Path) -> Outcome:
        try:
            return backbone.read(path)
        except InputError as error:
            return error

    with ThreadPoolExecutor(max_workers=2) as pool:
        ahead: deque[Future[Outcome]] = deque()
        for path in paths:
            ahead.append(pool.submit(read, path))
            if len(ahead) > CLIPS_AHEAD:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _embed_together(backbone: Backbone, clips: list[Outcome]) -> Iterator[Outcome]:
    rows = [row for clip in clips if isinstance(clip, np.ndarray) for row in clip]
    features: deque[np.ndarray] = deque()
    for start in range(0, len(rows), BATCH_ROWS):
        batch = rows[start : start + BATCH_ROWS]
        # Some processors keep each video's aspect ratio, and unlike shapes cannot share a batch.
        for group in [batch] if len({row.shape for row in batch}) == 1 else [[r] for r in batch]:
            features.extend(backbone.embed(np.stack(group)).astype(FEATURE_TYPE))
    for clip in clips:
        yield clip if isinstance(clip, InputError) else np.stack([features.popleft() for _ in clip])

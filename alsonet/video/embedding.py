"""Run a backbone over many videos: decoding overlaps with it, and batches span clips."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from alsonet.common.errors import InputError
from alsonet.store.features import FEATURE_TYPE, Recipe
from alsonet.video.frames import Footage, open_footage
from alsonet.video.motion import FlowBackbone

FLOW = "flow"
BATCH_ROWS = 16
CLIPS_AHEAD = 4

Outcome = np.ndarray | InputError
Source = TypeVar("Source")


class Backbone(Protocol):
    def read(self, footage: Footage) -> np.ndarray:
        """Decode one clip into the backbone's inputs, a row each."""

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """Turn a batch of inputs into features: [rows, width]."""


def load_backbone(stream: str, recipe: Recipe, device: str | None = None) -> Backbone:
    """Each kind is imported on demand, because torch and transformers take seconds."""
    name = str(recipe.backbone)
    if stream != "appearance" and name == FLOW:
        return FlowBackbone(recipe.rows)
    import torch

    place = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if stream == "appearance":
        from alsonet.video.appearance import ImageBackbone

        return ImageBackbone(name, recipe.rows, recipe.image_size, place)
    if name.lower().endswith((".pth", ".pt")) or Path(name).is_file():
        from alsonet.video.resnext import ResNeXtBackbone

        return ResNeXtBackbone(Path(name), recipe.rows, place)
    from alsonet.video.video_model import VideoModelBackbone

    return VideoModelBackbone(name, recipe.rows, place)


def embed_videos(backbone: Backbone, paths: Iterable[Path]) -> Iterator[Outcome]:
    """Each video's features, or the reason that it has none, in the order given."""

    def read(path: Path) -> Outcome:
        try:
            with open_footage(path) as footage:
                return backbone.read(footage)
        except InputError as error:
            return error

    return _embed(backbone, _read_ahead(read, paths, threads=2))


def embed_spans(
    backbone: Backbone, path: Path, spans: Iterable[tuple[float, float]]
) -> Iterator[Outcome]:
    """The features of consecutive spans of one video, which is decoded once."""
    with open_footage(path) as footage:
        parts = (footage.span(*span) for span in spans)
        with closing(_read_ahead(backbone.read, parts, threads=1)) as inputs:
            yield from _embed(backbone, inputs)


def _read_ahead(
    read: Callable[[Source], Outcome], sources: Iterable[Source], threads: int
) -> Generator[Outcome, None, None]:
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Outcome]] = deque()
        for source in sources:
            ahead.append(pool.submit(read, source))
            if len(ahead) > CLIPS_AHEAD:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _embed(backbone: Backbone, clips: Iterable[Outcome]) -> Iterator[Outcome]:
    waiting: list[Outcome] = []
    for inputs in clips:
        waiting.append(inputs)
        if sum(len(item) for item in waiting if isinstance(item, np.ndarray)) >= BATCH_ROWS:
            yield from _embed_together(backbone, waiting)
            waiting = []
    yield from _embed_together(backbone, waiting)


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

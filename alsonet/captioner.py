"""Caption video files with a model folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from alsonet.common.errors import InputError
from alsonet.decoding.generator import Caption
from alsonet.model_folder import TrainedModel
from alsonet.store.features import Stream
from alsonet.store.streams import CATEGORY
from alsonet.video.embedding import embed_videos, load_backbone


class Captioner:
    """Loads a model, and the backbones that made its features."""

    def __init__(self, folder: str | Path, *, int8: bool = False) -> None:
        model = TrainedModel.load(Path(folder), torch.device("cpu") if int8 else None)
        recipes = {name: model.card.features[name] for name in model.card.architecture.streams}
        for stream, recipe in recipes.items():
            if recipe.backbone is None:
                raise InputError(
                    f"{folder}: its {stream} stream was imported, so it cannot be computed from a"
                    f" video; train with a backbone named in extract.{stream}"
                )
        passes = None
        if int8:
            from alsonet.int8 import int8_passes  # ONNX Runtime is slow to import

            passes = int8_passes(model.network, model.teacher)
        self._generator = model.generator(passes=passes)
        self._frames = model.card.architecture.network.frames
        self._backbones = {name: load_backbone(name, recipe) for name, recipe in recipes.items()}
        # A new video has no category, so it gets them all, evenly.
        count = model.card.architecture.category_count
        self._category = {CATEGORY: np.full((1, self._frames, count), 1 / count)} if count else {}

    def caption_each(self, videos: Sequence[str | Path]) -> Iterator[Caption | InputError]:
        """Each video's caption, or the reason that it has none, in the order given."""
        streams = [embed_videos(each, map(Path, videos)) for each in self._backbones.values()]
        for outcomes in zip(*streams, strict=True):
            features = dict(self._category)
            for name, rows in zip(self._backbones, outcomes, strict=True):
                if isinstance(rows, InputError):
                    yield rows
                    break
                features[name] = Stream.of([rows]).take(np.array([0]), self._frames, None)
            else:
                yield self._generator.generate(features)[0]

"""Look at the middle one of a clip's three frames only if the outer two differ."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from alsonet.video.files import Timeline
from alsonet.video.reading import Backbone, Wanted

Clips = Sequence[np.ndarray]


class FrameSkipper:
    """`alike` is the cosine from which the outer frames' mean stands in for the middle one."""

    def __init__(self, backbone: Backbone, alike: float) -> None:
        self._backbone, self._alike, self.arithmetic = backbone, alike, backbone.arithmetic

    def wanted(self, timeline: Timeline) -> Wanted:
        return self._backbone.wanted(timeline)

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return self._backbone.prepare(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        return self._backbone.embed(inputs)

    def features(self, clips: Clips, embed_all: Callable[[Clips], Clips]) -> list[np.ndarray]:
        features, unsettled = [], []
        for clip, outer in zip(clips, embed_all([clip[::2] for clip in clips]), strict=True):
            first, last = outer.astype(np.float32)
            features.append(vectors := np.insert(outer, 1, (first + last) / 2, axis=0))
            if repeated := [end for end in (0, 2) if np.array_equal(clip[end], clip[1])]:
                vectors[1] = vectors[repeated[0]]
            elif first @ last < self._alike * np.linalg.norm(first) * np.linalg.norm(last):
                unsettled.append((vectors, clip[1:2]))
        middles = embed_all([frame for _, frame in unsettled])
        for (vectors, _), middle in zip(unsettled, middles, strict=True):
            vectors[1:2] = middle
        return features

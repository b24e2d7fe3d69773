"""What every backbone provides: which frames it wants, how to prepare one, and the features."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from alsonet.store.features import Arithmetic
from alsonet.video.files import Timeline


@dataclass(frozen=True)
class Wanted:
    places: np.ndarray  # [vectors] or [vectors, frames]: times in seconds
    numbered: bool = False  # the places are numbers of frames instead, from the clip's first


class Backbone(Protocol):
    @property
    def arithmetic(self) -> Arithmetic | None:
        """What its network computes in. None if it has no network."""

    def wanted(self, timeline: Timeline) -> Wanted:
        """The frames of a clip that make its vectors."""

    def prepare(self, picture: Image.Image) -> np.ndarray:
        """One frame, scaled for the backbone. Several threads call this at once."""

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """From the prepared frames of a batch of vectors: [vectors, width]."""

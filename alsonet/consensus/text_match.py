"""Weigh the training clips by how well their captions describe a clip's frames."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

SHARPNESS = 30.0  # times the cosine, in the softmax
RIDGE, RIDGE_WEIGHT = 2.0, 1.5
VIDEO_WEIGHT = 0.6  # of the regression on the clips' own features, beside this match
# With no video the frames' centre is not the dataset's own, which shrinks every cosine. A flat
# softmax then gives any clip the commonest caption.
SHARPNESS_WITHOUT_VIDEO = 50.0


@dataclass(frozen=True)
class TextMatch:
    """Frames and text lie apart in SigLIP's space, so each side is centred on its own mean."""

    frame_centre: Tensor  # [width]
    text_vectors: Tensor  # [training clips, width]: centred, and of length 1
    unmixing: Tensor  # [width, width]: for the ridge regression of frames on those
    sharpness: Tensor  # []
    video_weight: Tensor  # []

    @classmethod
    def fit(cls, frame_centre: Tensor, vectors: Tensor, sharpness: float, video: float) -> Self:
        texts = F.normalize(vectors - vectors.mean(0)).half().float()  # as stored
        unmixing = torch.linalg.inv(texts.T @ texts + RIDGE * torch.eye(texts.shape[1]))
        settings = (torch.tensor(float(each)) for each in (sharpness, video))
        return cls(frame_centre, texts, unmixing.contiguous(), *settings)

    def clip_weights(self, frames: Tensor, priors: Tensor | float = 0) -> Tensor:
        """From [clips, frames, width] to [clips, training clips], each row adding up to 1."""
        alike, parts = self.alike_and_parts(frames, priors)
        return alike + parts

    def alike_and_parts(self, frames: Tensor, priors: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """The softmax finds clips that are alike as a whole. The regression adds those that supply
        a part, and subtracts what they bring with it; its weights add up to about 0."""
        each = F.normalize(frames - self.frame_centre, dim=-1)
        whole = F.normalize(frames.mean(1, keepdim=True) - self.frame_centre, dim=-1)
        queries = torch.cat([each, whole @ self.unmixing], dim=1)
        cosines = (self.text_vectors @ queries.flatten(0, 1).T).T.reshape(*queries.shape[:2], -1)
        alike = (self.sharpness * cosines[:, :-1] + priors).softmax(-1).mean(1)
        return alike, RIDGE_WEIGHT * cosines[:, -1]

    def tensors(self) -> dict[str, Tensor]:
        return vars(self) | {"text_vectors": self.text_vectors.half()}

    @classmethod
    def of_tensors(cls, stored: Mapping[str, Tensor]) -> Self | None:
        if "text_vectors" not in stored:
            return None
        return cls(*(stored[field.name].float() for field in fields(cls)))

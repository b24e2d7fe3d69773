"""Skeleton tags, Eq. 13-15: a caption's visual words as one group for each vector of the clip."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.model.layers import Linear, training_linear
from alsonet.model.packing import take_vectors
from alsonet.training.losses import in_float32


class VisualWords(NamedTuple):
    keys: Tensor  # [captions, most visual words, width]
    values: Tensor  # [captions, most visual words, width]
    bias: Tensor  # [captions, most visual words]: minus infinity on padding (Eq. 15)


class Skeleton(nn.Module):
    """One attention head, used in training only."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = Linear(width, width, bias=False)
        self.key_value = Linear(width, 2 * width, bias=False)

    def read(self, embedded: Tensor, slots: Tensor, frozen: bool = False) -> VisualWords:
        """Project packed words, [visual words, width], and sort them into captions.

        In `slots` [captions, most visual words], the number after the last word marks padding,
        which Eq. 15 masks.
        A caption with no visual word attends to one vector of zeros, so it never gives NaN.
        """
        weight = self.key_value.weight.detach() if frozen else self.key_value.weight
        projected = F.pad(training_linear(embedded, weight), (0, 0, 0, 1))
        keys, values = take_vectors(projected, slots).chunk(2, dim=-1)
        bias = torch.where(slots == len(embedded), -torch.inf, 0.0).to(keys.dtype)
        bias[:, 0] = 0
        return VisualWords(keys, values, bias)


def visual_groups(queries: Tensor, words: VisualWords) -> Tensor:
    """Eq. 13: G [captions, 2K, width], from the projected vectors of each caption's own clip."""
    scores = queries @ words.keys.mT / queries.shape[-1] ** 0.5 + words.bias[:, None]
    groups: Tensor = scores.softmax(-1) @ words.values
    return groups


@in_float32
def pairwise_similarity(queries: Tensor, unit_vectors: Tensor, words: VisualWords) -> Tensor:
    """Eq. 18 with G built anew from each clip's queries: [captions, clips].

    G itself, [captions, clips, 2K, width], is never formed: it is a mix of a few values, so its
    products and norms follow from theirs.
    """
    words = VisualWords(*(part.float() for part in words))
    scores = torch.einsum("mid,knd->kmin", queries, words.keys) / queries.shape[-1] ** 0.5
    mix = (scores + words.bias[:, None, None]).softmax(-1)
    products = (mix * torch.einsum("mid,knd->kmin", unit_vectors, words.values)).sum(-1)
    gram = words.values @ words.values.mT
    squared_norms = (torch.einsum("kmin,knj->kmij", mix, gram) * mix).sum(-1)
    cosines: Tensor = products * squared_norms.clamp_min(1e-12).rsqrt()
    return cosines.sum(-1)

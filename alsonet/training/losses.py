"""The paper's losses. Each gives one value for each caption or word; the objective adds them up."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import torch
import torch.nn.functional as F
from torch import Tensor

Arguments = ParamSpec("Arguments")


def in_float32(function: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    """`.float()` alone is not enough: autocast halves the inputs of a matrix product again."""

    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value

    @wraps(function)
    def exact(*values: Arguments.args, **named: Arguments.kwargs) -> Tensor:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            return function(*map(widened, values), **{k: widened(v) for k, v in named.items()})

    return exact


@in_float32
def action_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """In place of Eq. 4: binary cross-entropy over max(1, positives). [B, verbs] -> [B]."""
    errors = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return errors.sum(-1) / labels.sum(-1).clamp_min(1)


@in_float32
def printed_action_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Eq. 4 as printed, whose minimum is "every verb is present". [B, verbs] -> [B]."""
    return F.softplus(-labels * torch.sigmoid(logits)).sum(-1)


@in_float32
def length_loss(logits: Tensor, histogram: Tensor) -> Tensor:
    """Eq. 8: KL(histogram || prediction), summed over lengths. [B, max length] -> [B]."""
    return F.kl_div(logits.log_softmax(-1), histogram, reduction="none").sum(-1)


def word_loss(log_probs: Tensor, targets: Tensor) -> Tensor:
    """Eq. 10 and 12: negative log-likelihood. [words, vocabulary], [words] -> [words]."""
    return F.nll_loss(log_probs, targets, reduction="none")


@in_float32
def unit(vectors: Tensor) -> Tensor:
    """Scale the last axis to length 1, so that a dot product is Eq. 16's cosine."""
    return vectors * vectors.square().sum(-1, keepdim=True).clamp_min(1e-12).rsqrt()


@in_float32
def intra_loss(unit_groups: Tensor, unit_vectors: Tensor) -> Tensor:
    """Eq. 17, both directions added: group i should match vector i. [B, 2K, width] -> [B]."""
    return _two_way_contrast(unit_groups @ unit_vectors.mT).mean(-1)


@in_float32
def clip_similarity(unit_groups: Tensor, unit_vectors: Tensor) -> Tensor:
    """Eq. 18: the sum of 2K cosines. [captions, 2K, width], [clips, 2K, width] -> both counts."""
    return unit_groups.flatten(1) @ unit_vectors.flatten(1).T


@in_float32
def inter_loss(similarity: Tensor, negatives: Tensor) -> Tensor:
    """Eq. 19, both directions added. [B, B] -> [B].

    Unlike the paper, only the pairs marked in `negatives` compete with the diagonal.
    """
    matched = torch.eye(len(similarity), dtype=torch.bool, device=similarity.device)
    return _two_way_contrast(similarity.masked_fill(~(negatives | matched), -torch.inf))


@in_float32
def skeleton_loss(predicted_groups: Tensor, groups: Tensor) -> Tensor:
    """Eq. 21: KL(S || S_pre), after a softmax over all 2K x width values. [B, 2K, width] -> [B]."""
    predicted, target = (tags.flatten(1).log_softmax(-1) for tags in (predicted_groups, groups))
    return F.kl_div(predicted, target, reduction="none", log_target=True).sum(-1)


def _two_way_contrast(scores: Tensor) -> Tensor:
    return scores.logsumexp(-1) + scores.logsumexp(-2) - 2 * scores.diagonal(dim1=-2, dim2=-1)

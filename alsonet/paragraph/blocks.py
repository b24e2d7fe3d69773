"""VLTinT's building blocks."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.model.layers import Dropout
from alsonet.paragraph.settings import ParagraphNetworkSettings


def projection(inputs: int, settings: ParagraphNetworkSettings) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(inputs),
        Dropout(settings.dropout),
        nn.Linear(inputs, settings.width),
        nn.ReLU(),
        nn.LayerNorm(settings.width),
    )


class Block(nn.Module):
    """A post-norm Transformer layer, whose feed-forward part is as wide as the model."""

    def __init__(self, settings: ParagraphNetworkSettings) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )
        self.attention_norm, self.final_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = Dropout(settings.dropout)

    def forward(
        self, x: Tensor, visible: Tensor | None = None, seen: Tensor | None = None
    ) -> Tensor:
        """`x` is [groups, slots, width], and `visible` [groups, slots or 1, keys].

        `seen` holds the `key_value` of the slots to attend to, which by default are those of `x`.
        """
        keys, values = (self.key_value(x) if seen is None else seen).chunk(2, dim=-1)
        queries, keys, values = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(x), keys, values)
        )
        mask = None if visible is None else visible[:, None]
        attended = F.scaled_dot_product_attention(queries, keys, values, mask)
        attended = attended.transpose(1, 2).flatten(2)
        x = self.attention_norm(x + self.dropout(self.output(attended)))
        output: Tensor = self.final_norm(x + self.dropout(self.feed_forward(x)))
        return output


class SetPool(nn.Module):
    """HAM: the mean of a Block over a set's members. An empty set gives zero."""

    def __init__(self, settings: ParagraphNetworkSettings) -> None:
        super().__init__()
        self.block, self.selects = Block(settings), settings.select_members

    def forward(self, context: Tensor, members: Tensor, present: Tensor | None = None) -> Tensor:
        """[sets, width], [sets, members, width] and [sets, members] -> [sets, width]."""
        if present is None:
            present = torch.ones_like(members[..., 0], dtype=torch.bool)
        if self.selects:
            present = above_average(context, members, present)
        count = present.sum(-1, keepdim=True)
        states = self.block(members, (present | (count == 0))[:, None])
        pooled: Tensor = (states * present[..., None]).sum(1) / count.clamp_min(1)
        return pooled


@torch.no_grad()
def above_average(context: Tensor, members: Tensor, present: Tensor) -> Tensor:
    """The members whose share, in a softmax over the norms of member + context, is 1/n or more."""
    norms = (members + context[:, None]).float().norm(dim=-1).masked_fill(~present, -torch.inf)
    shares = norms.softmax(-1) * present.sum(-1, keepdim=True)
    kept: Tensor = present & (shares >= 1 - 1e-6)
    return kept


class MemoryLayer(nn.Module):
    """One layer over an event's slots. Each slot also reads the same slot of the earlier events."""

    def __init__(self, settings: ParagraphNetworkSettings) -> None:
        super().__init__()
        self.block, self.join = Block(settings), Block(settings)
        self.recall = SetPool(settings) if settings.memory else None
        self.output = nn.Linear(settings.width, settings.width)
        self.norm = nn.LayerNorm(settings.width)

    def forward(
        self, x: Tensor, visible: Tensor | None, earlier: Tensor, seen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The output and H, [videos, slots, width]. `earlier` is [videos, slots, events, width]."""
        hidden = self.block(x, visible, seen)
        slots = hidden.flatten(0, 1)
        recalled = torch.zeros_like(slots)
        if self.recall is not None and earlier.shape[2]:
            recalled = self.recall(slots, earlier.flatten(0, 1))
        elif self.recall is not None and self.training:
            # One empty set, which adds zero: with two processes, each must use every weight.
            absent = torch.zeros_like(slots[:1, :1], dtype=torch.bool)
            recalled = recalled + self.recall(slots[:1], slots[:1, None], absent)
        joined = self.join(torch.stack([slots, recalled], dim=1)).mean(1)
        return self.norm(hidden + self.output(joined).view_as(hidden)), hidden


def sinusoids(count: int, width: int) -> Tensor:
    angles = torch.arange(count)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)

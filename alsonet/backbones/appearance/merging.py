"""SigLIP's image tower with token merging (ToMe; Bolya et al., 2023)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class MergingSiglip(nn.Module):
    """From pixels [frames, 3, height, width] to one vector a frame.

    Each layer of the second half merges `share` of its tokens; earlier layers would suffer more.
    A token's size is the number of patches that it stands for, and weighs it in attention.
    """

    def __init__(self, tower: Any, share: float, resized: bool) -> None:
        super().__init__()
        self.tower, self.share, self.resized = tower, share, resized

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.tower.embeddings(pixels, interpolate_pos_encoding=self.resized)
        layers, sizes = self.tower.encoder.layers, torch.ones_like(x[..., :1])
        for number, layer in enumerate(layers):
            attended, keys = _attend(layer.self_attn, layer.layer_norm1(x), sizes)
            x = x + attended
            if number >= len(layers) // 2:
                x, sizes = merge(x, sizes, keys, int(self.share * int(x.shape[1])))
            x = x + layer.mlp(layer.layer_norm2(x))
        x, head = self.tower.post_layernorm(x), self.tower.head
        probe = head.probe.expand(x.shape[0], -1, -1)
        pooled = head.attention(probe, x, x, key_padding_mask=sizes.log()[..., 0])[0][:, 0]
        vectors: Tensor = pooled + head.mlp(head.layernorm(pooled))
        return vectors


def merge(x: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average the `count` even tokens that have the closest keys into their odd matches.

    `x` and `keys` are [frames, tokens, width], and `sizes` [frames, tokens, 1].
    """
    with torch.autocast(x.device.type, enabled=False):  # in half precision, many likenesses tie
        keys = F.normalize(keys.float(), dim=-1)
        likeness, matches = (keys[:, ::2] @ keys[:, 1::2].transpose(1, 2)).max(-1)
    order = likeness.argsort(dim=-1, descending=True)[..., None]
    totals = torch.cat([x * sizes, sizes], dim=-1)
    even = totals[:, ::2].gather(1, order.expand(-1, -1, totals.shape[-1]))
    targets = matches[..., None].gather(1, order[:, :count]).expand(-1, -1, totals.shape[-1])
    odd = totals[:, 1::2].scatter_add(1, targets, even[:, :count])
    totals = torch.cat([even[:, count:], odd], dim=1)
    return totals[..., :-1] / totals[..., -1:], totals[..., -1:]


def _attend(attention: Any, x: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """A layer's self-attention, and its keys."""
    keys, heads = attention.k_proj(x), (*x.shape[:2], attention.num_heads, attention.head_dim)
    q, k, v = (
        t.view(heads).transpose(1, 2) for t in (attention.q_proj(x), keys, attention.v_proj(x))
    )
    mixed = F.scaled_dot_product_attention(q, k, v, sizes.log().transpose(1, 2)[:, None])
    return attention.out_proj(mixed.transpose(1, 2).flatten(2)), keys

"""The one-layer Transformer decoder that writes templates, fills them, and is the teacher."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.model.dropout import Dropout
from alsonet.model.linear import Linear
from alsonet.model.packing import Packed, take_rows
from alsonet.model.settings import Architecture


class Memory(NamedTuple):
    """What the decoder reads of each clip. It is made once, for every pass and every length."""

    keys: Tensor  # [clips, heads, 2K, head width]
    values: Tensor  # [clips, heads, 2K, head width]
    summary: Tensor  # [clips, width], added to each input: mean of R, action and category


class Decoder(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        settings, width = architecture.network, architecture.network.width
        self.heads = settings.heads
        self.head_width = width // settings.heads
        self.words = nn.Embedding(architecture.vocabulary_size, width)
        self.positions = nn.Embedding(architecture.max_length + 1, width)
        self.norm = nn.LayerNorm(width)
        self.self_query_key_value = Linear(width, 3 * width)
        self.self_output = Linear(width, width)
        self.cross_query = Linear(width, width)
        self.cross_key_value = Linear(width, 2 * width)
        self.cross_output = Linear(width, width)
        self.expand = Linear(width, settings.feed_forward)
        self.contract = Linear(settings.feed_forward, width)
        self.to_logits = Linear(width, architecture.vocabulary_size, bias=False)
        self.dropout = Dropout(settings.dropout)

    def remember(self, rows: Tensor, summary: Tensor) -> Memory:
        keys, values = self.cross_key_value(rows).chunk(2, dim=-1)
        return Memory(self._split_heads(keys), self._split_heads(values), summary)

    def forward(self, memory: Memory, packed: Packed) -> Tensor:
        """The state at each query, [queries, width], ready for `to_logits`."""
        x = self._attend_to_words(memory, packed)
        queries = take_rows(self.cross_query(x), packed.query_slots)
        seen = self._attend(queries, memory.keys, memory.values).flatten(0, 1)
        x = x + self.dropout(self.cross_output(seen.index_select(0, packed.query_places)))
        return self._feed_forward(x)

    def step(self, memory: Memory, words: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        """Read one more word of each beam, [clips, beams], when decoding left to right.

        `cache` [clips * beams, words so far, 2 * width] holds the earlier keys and values.
        Returns the states [clips * beams, width] and the longer cache.
        """
        clips, beams = words.shape
        position = self.positions.weight[cache.shape[1]]
        x = self.norm(self.words(words) + position + memory.summary[:, None]).flatten(0, 1)
        projected = self.self_query_key_value(x)[:, None]
        cache = torch.cat([cache, projected[..., x.shape[1] :]], dim=1)
        keys, values = map(self._split_heads, cache.chunk(2, dim=-1))
        x = x + self.self_output(self._attend(projected[..., : x.shape[1]], keys, values)[:, 0])
        seen = self._attend(self.cross_query(x).view(clips, beams, -1), memory.keys, memory.values)
        return self._feed_forward(x + self.cross_output(seen.flatten(0, 1))), cache

    def cross_attention(self, memory: Memory, packed: Packed) -> Tensor:
        """Each query's attention on the clip's rows, averaged over heads: [queries, 2K]."""
        x = self._attend_to_words(memory, packed)
        queries = self._split_heads(take_rows(self.cross_query(x), packed.query_slots))
        weights = torch.softmax(queries @ memory.keys.mT / self.head_width**0.5, dim=-1)
        return weights.mean(1).flatten(0, 1)[packed.query_places]

    def _attend_to_words(self, memory: Memory, packed: Packed) -> Tensor:
        inputs = self.words(packed.words) + self.positions(packed.positions)
        inputs = self.dropout(self.norm(inputs + memory.summary.index_select(0, packed.clips)))
        queries, keys, values = self.self_query_key_value(inputs).chunk(3, dim=-1)
        seen = self._attend(
            take_rows(queries, packed.query_inputs[packed.query_slots]),
            self._split_heads(take_rows(keys, packed.input_slots)),
            self._split_heads(take_rows(values, packed.input_slots)),
            packed.visible,
        ).flatten(0, 1)
        attended: Tensor = self.dropout(self.self_output(seen.index_select(0, packed.query_places)))
        return inputs.index_select(0, packed.query_inputs) + attended  # type: ignore[no-any-return]

    def _feed_forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.dropout(x + self.dropout(self.contract(F.gelu(self.expand(x)))))
        return output

    def _attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None = None
    ) -> Tensor:
        """Queries come and go as [groups, queries, width]; keys and values are split by head."""
        seen = F.scaled_dot_product_attention(self._split_heads(queries), keys, values, visible)
        return seen.transpose(1, 2).flatten(2)

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], x.shape[1], self.heads, self.head_width).transpose(1, 2)

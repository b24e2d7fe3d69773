"""The Transformer decoder that writes templates, fills them, and is the teacher."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from alsonet.model.layers import Dropout, Linear
from alsonet.model.packing import Packed, take_vectors
from alsonet.model.settings import Architecture, NetworkSettings


class Memory(NamedTuple):
    """What the decoder reads of each clip. It is made once, for every pass and every length."""

    keys: Tensor  # [clips, layers, 2K, width]
    values: Tensor  # [clips, layers, 2K, width]
    summary: Tensor  # [clips, width], added to each input: mean of R, action and category


class Decoder(nn.Module):
    """f_dec of Eq. 9."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        settings, width = architecture.network, architecture.network.width
        self.words = nn.Embedding(architecture.vocabulary_size, width)
        self.positions = nn.Embedding(architecture.max_length + 1, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.layers))
        self.to_logits = Linear(width, architecture.vocabulary_size, bias=False)
        self.dropout = Dropout(settings.dropout)

    def remember(self, vectors: Tensor, summary: Tensor) -> Memory:
        projected = [cast(Layer, layer).cross_key_value(vectors) for layer in self.layers]
        keys, values = torch.stack(projected, dim=1).chunk(2, dim=-1)
        return Memory(keys, values, summary)

    def forward(self, memory: Memory, packed: Packed[Tensor]) -> Tensor:
        """The state at each wanted place, [places, width], ready for `to_logits`."""
        x = self._embed(memory, packed)
        for layer, keys, values in self._layers_with(memory):
            x = layer(x, keys, values, packed)
        return self._wanted(x, packed)

    def step(self, memory: Memory, words: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        """Read one more word of each beam, [clips, beams], when decoding left to right.

        `cache` [clips * beams, layers, words so far, 2 * width] holds the earlier keys and values.
        Returns the states [clips * beams, width] and the longer cache.
        """
        position = self.positions.weight[cache.shape[2]]
        x = self.norm(self.words(words) + position + memory.summary[:, None]).flatten(0, 1)
        caches = []
        for number, (layer, keys, values) in enumerate(self._layers_with(memory)):
            x, longer = layer.step(x, keys, values, cache[:, number])
            caches.append(longer)
        return x, torch.stack(caches, dim=1)

    def cross_attention(self, memory: Memory, packed: Packed[Tensor]) -> Tensor:
        """The last layer's attention on the clip's vectors, averaged over heads: [places, 2K]."""
        x = self._embed(memory, packed)
        *earlier, (last, last_keys, _) = self._layers_with(memory)
        for layer, keys, values in earlier:
            x = layer(x, keys, values, packed)
        return self._wanted(last.cross_attention(x, last_keys, packed), packed)

    def _embed(self, memory: Memory, packed: Packed[Tensor]) -> Tensor:
        x = self.words(packed.words) + self.positions(packed.positions)
        embedded: Tensor = self.dropout(self.norm(x + memory.summary.index_select(0, packed.clips)))
        return embedded

    def _layers_with(self, memory: Memory) -> Iterator[tuple["Layer", Tensor, Tensor]]:
        for number, layer in enumerate(self.layers):
            yield cast(Layer, layer), memory.keys[:, number], memory.values[:, number]

    def _wanted(self, queries: Tensor, packed: Packed[Tensor]) -> Tensor:
        return queries if len(self.layers) == 1 else queries.index_select(0, packed.wanted)


class Layer(nn.Module):
    """Attention to the words, attention to the clip, and a feed-forward block."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads, self.head_width = settings.heads, width // settings.heads
        self.self_query_key_value = Linear(width, 3 * width)
        self.self_output = Linear(width, width)
        self.cross_query = Linear(width, width)
        self.cross_key_value = Linear(width, 2 * width)
        self.cross_output = Linear(width, width)
        self.expand = Linear(width, settings.feed_forward)
        self.contract = Linear(settings.feed_forward, width)
        self.dropout = Dropout(settings.dropout)

    def forward(
        self, inputs: Tensor, keys: Tensor, values: Tensor, packed: Packed[Tensor]
    ) -> Tensor:
        """[inputs, width] -> [queries, width]."""
        x = self._attend_to_words(inputs, packed)
        queries = take_vectors(self.cross_query(x), packed.query_slots)
        seen = self._attend(queries, keys, values).flatten(0, 1)
        x = x + self.dropout(self.cross_output(seen.index_select(0, packed.query_places)))
        return self._feed_forward(x)

    def step(self, x: Tensor, keys: Tensor, values: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        width = x.shape[1]
        projected = self.self_query_key_value(x)[:, None]
        cache = torch.cat([cache, projected[..., width:]], dim=1)
        x = x + self.self_output(self._attend(projected[..., :width], *cache.chunk(2, -1))[:, 0])
        seen = self._attend(self.cross_query(x).view(len(keys), -1, width), keys, values)
        return self._feed_forward(x + self.cross_output(seen.flatten(0, 1))), cache

    def cross_attention(self, inputs: Tensor, keys: Tensor, packed: Packed[Tensor]) -> Tensor:
        x = self._attend_to_words(inputs, packed)
        queries = self._split_heads(take_vectors(self.cross_query(x), packed.query_slots))
        weights = torch.softmax(queries @ self._split_heads(keys).mT / self.head_width**0.5, dim=-1)
        return weights.mean(1).flatten(0, 1)[packed.query_places]

    def _attend_to_words(self, inputs: Tensor, packed: Packed[Tensor]) -> Tensor:
        queries, keys, values = self.self_query_key_value(inputs).chunk(3, dim=-1)
        seen = self._attend(
            take_vectors(queries, packed.query_inputs[packed.query_slots]),
            take_vectors(keys, packed.input_slots),
            take_vectors(values, packed.input_slots),
            packed.visible,
        ).flatten(0, 1)
        attended: Tensor = self.dropout(self.self_output(seen.index_select(0, packed.query_places)))
        return inputs.index_select(0, packed.query_inputs) + attended

    def _feed_forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.dropout(x + self.dropout(self.contract(F.gelu(self.expand(x)))))
        return output

    def _attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None = None
    ) -> Tensor:
        """Each is [groups, its own count, width], and the result has the shape of `queries`."""
        queries, keys, values = map(self._split_heads, (queries, keys, values))
        seen = F.scaled_dot_product_attention(queries, keys, values, visible)
        return seen.transpose(1, 2).flatten(2)

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], x.shape[1], self.heads, self.head_width).transpose(1, 2)

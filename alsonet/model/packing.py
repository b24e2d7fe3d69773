"""Pack captions so that the decoder's matrix products touch no padding.

In a decoder of one layer, a token that is only looked at needs just a key and a value, and equal
tokens at one position of one clip share them. With more layers each token has a state of its own,
so every token is both an input and a query. Only attention sees padding, clip by clip.
Index arrays are built on the host, which spares a GPU from synchronising.
"""

from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from alsonet.store.corpus import PAD

if TYPE_CHECKING:
    import torch
    from torch import Tensor

Array = TypeVar("Array")


class Packed(NamedTuple, Generic[Array]):
    """Inputs are the tokens that a layer reads. Queries are the places where it gives a state."""

    words: Array  # [inputs]
    positions: Array  # [inputs]
    clips: Array  # [inputs]
    input_slots: Array  # [clips, most inputs]: each clip's inputs
    query_inputs: Array  # [queries]: the input that stands at each query
    query_slots: Array  # [clips, most queries]: each clip's queries
    query_places: Array  # [queries]: where each lies in the flattened `query_slots`
    visible: Array  # [clips, 1, most queries, most inputs]
    wanted: Array  # [wanted places]: their queries


def pack(
    tokens: np.ndarray,
    wanted: np.ndarray,
    layers: int,
    device: "torch.device",
    causal: bool = False,
) -> "Packed[Tensor]":
    """As `pack_arrays`, on a device."""
    return Packed(
        *(to_device(each, device) for each in pack_arrays(tokens, wanted, layers, causal))
    )


def pack_arrays(
    tokens: np.ndarray, wanted: np.ndarray, layers: int, causal: bool = False
) -> Packed[np.ndarray]:
    """Pack `tokens` [clips, captions, positions]. States come in the order of `tokens[wanted]`."""
    clip_count, caption_count, length = tokens.shape
    clip, caption, position = np.nonzero(tokens != PAD)
    word = tokens[clip, caption, position]
    identity = (clip * length + position) * (word.max() + 1) + word
    is_query = is_wanted = wanted[clip, caption, position]
    if layers > 1:
        identity, is_query = np.arange(len(word)), np.ones_like(is_wanted)
    _, first, input_of_token = np.unique(identity, return_index=True, return_inverse=True)
    input_slots, input_column = group_by_owner(clip[first], clip_count)

    query_clip = clip[is_query]
    query_slots, query_column = group_by_owner(query_clip, clip_count)

    in_caption = np.zeros((clip_count, caption_count, input_slots.shape[1]), bool)
    in_caption[clip, caption, input_column[input_of_token]] = True
    seen = in_caption[query_clip, caption[is_query]]
    if causal:
        seen &= position[first][input_slots[query_clip]] <= position[is_query, None]
    # A padding query sees everything: its result is dropped, but must not be NaN.
    visible = np.ones((clip_count, 1, query_slots.shape[1], input_slots.shape[1]), bool)
    visible[query_clip, 0, query_column] = seen

    return Packed(
        word[first].astype(np.int64),
        position[first],
        clip[first],
        input_slots,
        input_of_token[is_query],
        query_slots,
        query_clip * query_slots.shape[1] + query_column,
        visible,
        np.flatnonzero(is_wanted[is_query]),
    )


def group_by_owner(
    owners: np.ndarray, groups: int, padding: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """For items sorted by owner: their numbers as [groups, most items], and their columns."""
    counts = np.bincount(owners, minlength=groups)
    columns = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    table = np.full((groups, max(1, counts.max())), padding, np.int64)
    table[owners, columns] = np.arange(len(owners))
    return table, columns


def take_vectors(vectors: "Tensor", table: "Tensor") -> "Tensor":
    """`vectors[table]`, with a backward pass that is quicker and repeatable on a CPU."""
    return vectors.index_select(0, table.flatten()).view(
        table.shape[0], table.shape[1], vectors.shape[1]
    )


def to_device(array: np.ndarray, device: "torch.device") -> "Tensor":
    """Only CUDA copies without waiting: on MPS, the array could be freed before it is read."""
    import torch  # an exported network does without it

    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)

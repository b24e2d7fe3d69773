"""SigLIP's self-attention, which is exported as one of ONNX Runtime's own operators."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def attend(attention: Any, x: Tensor, sizes: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """A layer's self-attention, and its keys. `sizes` [frames, tokens, 1] weigh the tokens."""
    parts, heads = (
        [attention.q_proj(x), attention.k_proj(x), attention.v_proj(x)],
        attention.num_heads,
    )
    bias = None if sizes is None else sizes.log().transpose(1, 2)[:, None]
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        square = [] if bias is None else [None, None, bias.expand(-1, -1, x.shape[1], -1)]
        mixed = operator("MultiHeadAttention", x.shape, *parts, *square, num_heads_i=heads)
    else:
        q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, bias).transpose(1, 2).flatten(2)
    return attention.out_proj(mixed), parts[1]


def operator(name: str, shape: Sequence[int], *inputs: Tensor | None, **attributes: int) -> Tensor:
    """Only for exporting, which needs no more than the result's shape. None omits an input."""
    sizes = list(map(int, shape))

    class Operator(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *given: Tensor) -> Tensor:
            return given[0].new_zeros(sizes)

        @staticmethod
        def symbolic(graph: Any, *given: Any) -> Any:
            omitted = graph.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())
            values = iter(given)
            filled = (omitted if each is None else next(values) for each in inputs)
            result = graph.op(f"com.microsoft::{name}", *filled, **attributes)
            return result.setType(given[0].type().with_sizes(sizes))

    result: Tensor = Operator.apply(*(each for each in inputs if each is not None))  # type: ignore[no-untyped-call]
    return result

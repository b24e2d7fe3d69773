"""The parallel decoders' passes in int8 on the CPU, through ONNX Runtime."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from alsonet.common.errors import InputError
from alsonet.decoding.passes import Encode, Passes, Predict, Rank, Rescore
from alsonet.features.backbones.int8 import open_session
from alsonet.features.backbones.onnx_export import export
from alsonet.model.network import Network
from alsonet.model.packing import pack
from alsonet.store.corpus import VIS


class Int8Pass:
    """A pass exported to ONNX, with int8 weights and activations quantised as they come."""

    def __init__(self, module: nn.Module, example: tuple[Tensor, ...]) -> None:
        names = [f"input{number}" for number in range(len(example))]
        with tempfile.TemporaryDirectory() as folder:
            exported, quantised = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
            exported.write_bytes(export(module, dict(zip(names, example, strict=True)), False))
            _quantise(exported, quantised)
            self.session = open_session(
                quantised, may_saturate=False, threads=torch.get_num_threads()
            )
        self.used = {item.name: names.index(item.name) for item in self.session.get_inputs()}

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        feed = {name: inputs[number].numpy() for name, number in self.used.items()}
        return tuple(map(torch.from_numpy, self.session.run(None, feed)))


@torch.no_grad()
def int8_passes(network: Network, teacher: Network, consensus: bool = False) -> Passes:
    """Only the passes that the model's decoders make are converted."""
    architecture, cpu = network.architecture, torch.device("cpu")
    if architecture.autoregressive:
        raise InputError("int8 decoding is for parallel models, and this one is autoregressive")
    frames = architecture.network.frames
    streams = tuple(torch.zeros(2, frames, width) for width in architecture.input_widths.values())
    *memory, _ = Encode(network)(*streams)
    tokens = np.full((2, 3, architecture.max_length), VIS)
    packed = pack(tokens, tokens == VIS, architecture.network.layers, cpu)
    own, encode = Passes.of(network, teacher), Int8Pass(Encode(network), streams)
    if architecture.distilled:
        return replace(own, encode=encode, rank=Int8Pass(Rank(network), (*memory, *packed)))
    return Passes(
        encode=encode,
        predict=Int8Pass(Predict(network), (*memory, *packed)),
        rescore=Int8Pass(Rescore(teacher), (torch.arange(2), torch.arange(2), *streams, *packed)),
        rank=Int8Pass(Rank(network), (*memory, *packed)) if consensus else own.rank,
        layers=architecture.network.layers,
    )


def _quantise(source: Path, target: Path) -> None:
    disabled, handlers = logging.root.manager.disable, list(logging.root.handlers)
    logging.disable(logging.WARNING)  # its advice to pre-process first goes to the root logger
    try:
        # Seven bits a weight, or the sums saturate on CPUs without VNNI.
        quantize_dynamic(
            source,
            target,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.disable(disabled)
        logging.root.handlers[:] = handlers  # logging to the root logger gives it one

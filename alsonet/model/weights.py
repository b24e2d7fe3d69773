"""A network's weights on disk: safetensors, with a checksum."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from alsonet.common.errors import InputError, first_line

Net = TypeVar("Net", bound=nn.Module)


def save_weights(network: nn.Module, path: Path) -> None:
    save_tensors(network.state_dict(), path)


def load_weights(
    build: Callable[[], Net], path: Path, config: str, rename: Callable[[str], str] = str
) -> Net:
    """In evaluation mode. `build` makes the network that the file `config` describes."""
    weights = {rename(name): weight for name, weight in load_tensors(path).items()}
    try:
        with torch.random.fork_rng(devices=[]):  # a host program's random numbers stay its own
            network = build()
        network.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise InputError(f"{path}: the weights do not fit the architecture in {config}") from None
    return network.eval()


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    path.write_bytes(save(tensors, {"crc32": _checksum(tensors)}))


def load_tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            names, metadata = file.keys(), file.metadata() or {}
            # Copied, since a mapped tensor kills the process if its file is written over.
            weights = {name: file.get_tensor(name).clone() for name in names}
    except SafetensorError as error:
        raise InputError(f"{path}: damaged or cut short ({first_line(error)})") from None
    if "crc32" in metadata and metadata["crc32"] != _checksum(weights):
        raise InputError(f"{path}: damaged, the weights do not match their checksum")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"{path}: damaged, it holds NaN or infinite weights")
    return weights


def _checksum(weights: Mapping[str, Tensor]) -> str:
    total = 0
    for _, tensor in sorted(weights.items()):
        total = zlib.crc32(tensor.cpu().flatten().view(torch.uint8).numpy().data, total)
    return f"{total:08x}"

"""A network's weights on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from alsonet.common.errors import InputError
from alsonet.store.arrays import load_arrays, save_arrays

Net = TypeVar("Net", bound=nn.Module)


def save_weights(network: nn.Module, path: Path) -> None:
    save_arrays({name: each.cpu().numpy() for name, each in network.state_dict().items()}, path)


def load_weights(
    build: Callable[[], Net], path: Path, config: str, rename: Callable[[str], str] = str
) -> Net:
    """In evaluation mode. `build` makes the network that the file `config` describes."""
    weights = {rename(name): torch.from_numpy(each) for name, each in load_arrays(path).items()}
    try:
        with torch.random.fork_rng(devices=[]):  # a host program's random numbers stay its own
            network = build()
        network.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise InputError(f"{path}: the weights do not fit the architecture in {config}") from None
    return network.eval()

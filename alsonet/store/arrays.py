"""Named arrays on disk: safetensors, with a checksum."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from alsonet.common.errors import InputError, first_line

Arrays = dict[str, np.ndarray]


def save_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    laid_out = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.write_bytes(save(laid_out, {"crc32": _checksum(laid_out)}))


def load_arrays(path: Path) -> Arrays:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "np") as file:
            names, metadata = file.keys(), file.metadata() or {}
            arrays: Arrays = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, TypeError) as error:
        raise InputError(f"{path}: damaged or cut short ({first_line(error)})") from None
    if "crc32" in metadata and metadata["crc32"] != _checksum(arrays):
        raise InputError(f"{path}: damaged, the weights do not match their checksum")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path}: damaged, it holds NaN or infinite weights")
    return arrays


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    total = 0
    for _, array in sorted(arrays.items()):
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"

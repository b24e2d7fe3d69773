"""Write files of format 1 from the frozen description in `format1.json`, with none of our code.

Commit c1f85c4 made that description, and gave its `captions` for these very files.
"""

import json
import math
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import save_file

DESCRIPTION = Path(__file__).with_name("format1.json")


def values(name, shape):
    """The same numbers from -1 to 1 on every machine, and others for each name."""
    steps = np.arange(1, math.prod(shape) + 1) + sum(map(ord, name))
    return ((steps**3 % 1009) / 504 - 1).reshape(shape).astype(np.float32)


def tensor(name, description):
    if isinstance(description, dict):
        return np.array(description["values"], description["dtype"])
    return values(name, description) + 2 * name.endswith("running_var")


def write_files(folder, description):
    for name, content in description["json"].items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    for name, tensors in description["safetensors"].items():
        save_file({key: tensor(key, each) for key, each in tensors.items()}, folder / name)
    clips = description["clips"]
    with h5py.File(folder / "features.h5", "w") as file:
        file.attrs["format_version"] = 1
        file.create_dataset("clips", data=clips, dtype=h5py.string_dtype())
        for stream, (recipe, width) in description["streams"].items():
            group = file.create_group(f"streams/{stream}")
            group.attrs["recipe"] = json.dumps(recipe)
            group["offsets"] = 3 * np.arange(len(clips) + 1)
            group["rows"] = values(stream, (3 * len(clips), width)).astype(np.float16)

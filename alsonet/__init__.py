"""ALSO-Net: a video captioner that writes all the words of a caption at once."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alsonet.build.general import train_general
    from alsonet.build.train import train
    from alsonet.captioning.captioner import Captioner
    from alsonet.captioning.results import Cue, Result
    from alsonet.catalogue.catalogue import Catalogue
    from alsonet.common.errors import InputError

__all__ = ["Captioner", "Catalogue", "Cue", "InputError", "Result", "train", "train_general"]
_MODULES = {
    "Catalogue": "catalogue.catalogue",
    "train": "build.train",
    "train_general": "build.general",
    "InputError": "common.errors",
}

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    """Imports on first use, because torch takes seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'alsonet' has no attribute '{name}'")
    module = _MODULES.get(name, "captioning.captioner")
    return getattr(import_module(f"alsonet.{module}"), name)

"""Shorten the wait for a first caption, most of which is the import of torch."""

import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alsonet.store.general import GENERAL, general_folder
from alsonet.store.model_files import CARD


@contextmanager
def quick_start(model: str) -> Iterator[None]:
    """Around the loading of `model`, in a program that is ours alone."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()  # what is imported lasts, so collecting only costs time, now and at the exit
    try:
        _open_backbone(model)
        yield
    finally:
        gc.freeze()
        gc.enable()


def _open_backbone(model: str) -> None:
    """On another core. Whatever is wrong with the model is told when it is loaded."""
    from alsonet.backbones.appearance.int8 import open_int8_early
    from alsonet.store.features import Recipe

    folder = general_folder() if model == GENERAL else Path(model)
    with suppress(OSError, ValueError, LookupError, TypeError):
        card = json.loads((folder.expanduser() / CARD).read_bytes())
        open_int8_early(Recipe.model_validate(card["features"]["appearance"]))

"""Find a model folder, on disk or in a Hugging Face repository, and load it as its kind."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from alsonet.common.downloads import known_cause, limit_hub_waits
from alsonet.common.errors import InputError, first_line
from alsonet.store import model_folder as files
from alsonet.store.model_folder import GENERAL, general_folder, has_general

if TYPE_CHECKING:
    import torch

    from alsonet.decoding.loaded import LoadedModel

REPOSITORY = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*")
FOR_CAPTIONING = [files.WEIGHTS, files.TEACHER_WEIGHTS, files.NEIGHBOURS, files.PHRASEBOOK]
# The hub's own bars show at every start, even in a log and when nothing is downloaded.
BAR: Any = partial(tqdm, delay=1, leave=False, disable=None)


def find_model(name: str | Path, whole: bool = False) -> Path:
    """Text such as `owner/name` is a repository, unless `owner` is a folder here.

    `general` is the user's general model, unless it is a folder here.
    With `whole`, a repository's files that captioning does not need are fetched too.
    """
    if name == GENERAL and not (Path(name) / files.CONFIG).exists():
        if not has_general():
            raise InputError(
                "there is no general model yet; make it with `alsonet train --general`, or name a"
                " model of your own with --model"
            )
        return general_folder()
    match = REPOSITORY.fullmatch(name) if isinstance(name, str) else None
    if match is None or Path(match["owner"]).exists():
        return Path(name).expanduser()
    from huggingface_hub import hf_hub_download, snapshot_download

    wanted = [*FOR_CAPTIONING, files.TEXTS, files.LEARNED] if whole else FOR_CAPTIONING
    problem = f"no such folder, and Hugging Face gives no {files.CONFIG}"
    try:
        limit_hub_waits()
        # The config comes first, so that the weights of another kind of model are never fetched.
        commit = Path(hf_hub_download(match[0], files.CONFIG)).parent.name
        problem = "not all of its files can be downloaded from Hugging Face"
        folder = snapshot_download(match[0], revision=commit, allow_patterns=wanted, tqdm_class=BAR)
    except Exception as error:  # the hub and its HTTP client raise many kinds
        cause = known_cause(error) or f"{problem} ({first_line(error)})"
        raise InputError(f"{name}: {cause}") from None
    return Path(folder)


def load_model(folder: Path, device: "torch.device | str | None" = None) -> "LoadedModel":
    """The imports stand here because finding a model must not wait for torch."""
    import torch

    from alsonet.decoding.loaded import LoadedModel
    from alsonet.distilled.model import DistilledModel
    from alsonet.model.config import read_config
    from alsonet.plus.model import PlusModel

    config, place = read_config(folder), torch.device(device) if device else None
    if config.architecture.distilled:
        return DistilledModel.load(folder, place)
    return (PlusModel if config.has_neighbours else LoadedModel).load(folder, place)

"""Find a model folder on disk, or in a Hugging Face repository."""

import re
from pathlib import Path

from alsonet.common.errors import InputError, first_line
from alsonet.model.folder import ModelCard
from alsonet.store.model_files import CARD, NEIGHBOURS, PHRASEBOOK, TEACHER_WEIGHTS, TEXTS, WEIGHTS

REPOSITORY = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*")


def find_model(name: str | Path, with_texts: bool = False) -> Path:
    """Text such as `owner/name` is a repository, unless `owner` is a folder here."""
    match = REPOSITORY.fullmatch(name) if isinstance(name, str) else None
    if match is None or Path(match["owner"]).exists():
        return Path(name).expanduser()
    folder = _download(match[0], CARD, None).parent
    _download(match[0], WEIGHTS, folder.name)  # the folder is named after the commit
    card = ModelCard.load(folder / CARD)
    if card.teacher_architecture is not None:
        _download(match[0], TEACHER_WEIGHTS, folder.name)
    if card.has_neighbours:
        _download(match[0], NEIGHBOURS, folder.name)
    if card.phrasebook_words is not None:
        _download(match[0], PHRASEBOOK, folder.name)
        if with_texts:
            _download(match[0], TEXTS, folder.name)
    return folder


def _download(repository: str, file: str, commit: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=commit))
    except Exception as error:  # the hub and its HTTP client raise many kinds
        raise InputError(
            f"{repository}: no such folder, and Hugging Face gives no {file} ({first_line(error)})"
        ) from None

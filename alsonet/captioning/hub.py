"""Find a model folder on disk, or in a Hugging Face repository."""

import re
from contextlib import suppress
from pathlib import Path

from alsonet.common.errors import InputError, first_line
from alsonet.model.folder import ModelCard
from alsonet.store.model_files import (
    CARD,
    LEARNED,
    NEIGHBOURS,
    PHRASEBOOK,
    TEACHER_WEIGHTS,
    TEXTS,
    WEIGHTS,
)

REPOSITORY = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*")


def find_model(name: str | Path, whole: bool = False) -> Path:
    """Text such as `owner/name` is a repository, unless `owner` is a folder here.

    With `whole`, a repository's files that captioning does not need are fetched too.
    """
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
    for file in (TEXTS, LEARNED) if whole else ():
        with suppress(_AbsentError):
            _download(match[0], file, folder.name)
    return folder


class _AbsentError(InputError):
    """The hub answered that the repository has no such file."""


def _download(repository: str, file: str, commit: str | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        return Path(hf_hub_download(repository, file, revision=commit))
    except Exception as error:  # the hub and its HTTP client raise many kinds
        kind = _AbsentError if isinstance(error, RemoteEntryNotFoundError) else InputError
        raise kind(
            f"{repository}: no such folder, and Hugging Face gives no {file} ({first_line(error)})"
        ) from None

"""The general model: one that learns from public sentences, and from no video."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from alsonet.build.train import Where, train
from alsonet.captioning.captioner import Captioner
from alsonet.common.downloads import fetch
from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import sole_writer
from alsonet.data.collections import point_to_collections, read_collection
from alsonet.data.msvd import DESCRIPTIONS, MSVD_URL
from alsonet.data.sentences import SENTENCES
from alsonet.store.model_folder import GENERAL, general_folder

MIRROR_VARIABLE = "ALSONET_SENTENCES_URL"


class Published(NamedTuple):
    url: str
    sha256: str | None = None


PUBLISHED = (
    Published(f"{MSVD_URL}/{DESCRIPTIONS}"),
    Published(
        "https://eric-xw.github.io/vatex-website/data/vatex_training_v1.0.json",
        "9a3b5f08e354d9543ef4f1ab004f9db9bc4e5da49d9692f0c8c6aa3bef9751c4",
    ),
    Published(  # its usual host has no certificate for its name
        "https://s3.amazonaws.com/images.cocodataset.org/annotations/annotations_trainval2017.zip",
        "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268",
    ),
)


def train_general(
    output: Where | None = None,
    *,
    sources: Where | None = None,
    config: Where | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Captioner:
    """Build it from the collections in the folder `sources`, or else download them.

    Without `output`, it becomes the model that is used where none is named.
    """
    home = user_cache_path("alsonet")
    if sources is not None and not Path(sources).expanduser().is_dir():
        raise InputError(f"{sources}: no such folder")
    with sole_writer(dataset := home / GENERAL, wait=False):
        folder = Path(sources).expanduser().resolve() if sources else home / SENTENCES
        missing = [] if sources else download(folder)
        point_to_collections(dataset, folder)
        # Its networks are never kept, so that nothing is left of a collection that was removed.
        captioner = train(
            dataset,
            output or general_folder(),
            config=config,
            settings=settings,
            overwrite=overwrite or not output,
            retrain=True,
        )
    if missing:
        print_warning(f"the model lacks {' and '.join(missing)}; run this again later to add that")
    return captioner


def download(folder: Path) -> list[str]:
    """Gives the names of the files that cannot be had now. It is an error if none can."""
    mirror, missing = os.environ.get(MIRROR_VARIABLE), []
    for url, sha256 in PUBLISHED:
        if not (file := folder / url.rpartition("/")[2]).exists():
            try:
                _download(f"{mirror.rstrip('/')}/{file.name}" if mirror else url, sha256, file)
            except InputError as error:
                print_warning(str(error))
                missing.append(file.name)
    if len(missing) == len(PUBLISHED):
        raise InputError("no sentences can be downloaded; try later, or give --sources a folder")
    return missing


def _download(url: str, sha256: str | None, file: Path) -> None:
    """It gets its name only once it is whole, and known to hold sentences."""
    (part := file.parent / ".unfinished" / file.name).parent.mkdir(parents=True, exist_ok=True)
    fetch(url, part)
    try:
        with part.open("rb") as stream:
            if sha256 and hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
                raise InputError(f"{part}: does not match its checksum")
        read_collection(part.parent if part.name == DESCRIPTIONS else part)
    except InputError as error:
        part.unlink()
        raise InputError(str(error).replace(str(part), url)) from None
    part.replace(file)

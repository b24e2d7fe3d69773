"""Read the pipeline's files from the workspace, a commit or a DVC experiment."""

from collections.abc import Callable
from pathlib import Path

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.scm import resolve_rev

from alsonet.common.errors import InputError

WORKSPACE = "workspace"


def reader_of(revision: str = WORKSPACE) -> Callable[[Path], bytes | None]:
    """It gives None for a file that was never made, or that DVC's cache no longer has."""
    if revision == WORKSPACE:
        return lambda path: path.read_bytes() if path.exists() else None
    try:
        with Repo() as repo:
            files = DVCFileSystem(rev=resolve_rev(repo.scm, revision))
    except DvcException:
        raise InputError(
            f"{revision}: no such commit or experiment; see `make experiments`"
        ) from None

    def read(path: Path) -> bytes | None:
        try:
            return bytes(files.read_bytes(f"/{path.as_posix()}"))
        except (OSError, DvcException):
            return None

    return read

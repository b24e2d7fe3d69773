"""The versions of the libraries that a cached result depends on."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version


@cache
def versions(*libraries: str) -> str:
    """Without importing them."""
    return " ".join(f"{library}={_version(library)}" for library in libraries)


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None

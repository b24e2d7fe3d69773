"""Which commit of a Hugging Face repository a backbone comes from."""

from pathlib import Path

from alsonet.common.errors import InputError, first_line

CONFIG = "config.json"


def find_revision(name: str) -> str:
    """The commit that is already on disk, with no word to the network; or else the newest."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, CONFIG)
        file = found if isinstance(found, str) else hf_hub_download(name, CONFIG)
    except Exception as error:  # the hub and its HTTP client raise many kinds
        raise InputError(
            f"{name}: no such folder, and not downloadable from the Hugging Face hub"
            f" ({first_line(error)})"
        ) from None
    return Path(file).parent.name  # the hub's cache names a folder after its commit

"""Where the general model lies."""

from pathlib import Path

from platformdirs import user_cache_path

GENERAL = "general"


def general_folder() -> Path:
    return user_cache_path("alsonet") / "models" / GENERAL


def has_general() -> bool:
    return (general_folder() / "model.json").is_file()

"""Which files are pictures, and which folders hold the numbered frames of one clip."""

import re
from pathlib import Path

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})
NUMBERED = re.compile(r"(|.*[^0-9])([0-9]+)([^0-9]*)", re.DOTALL)  # around a name's last number


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def numbered_frames(folder: Path) -> list[Path]:
    """Its pictures by number, if their names differ in nothing else. One with no number, such
    as `cover.jpg`, is no frame."""
    pictures = filter(is_picture, folder.iterdir() if folder.is_dir() else ())
    parts = {path: match for path in pictures if (match := NUMBERED.fullmatch(path.stem.lower()))}
    if len({(match[1], match[3]) for match in parts.values()}) > 1:
        return []
    return sorted(parts, key=lambda path: (int(parts[path][2]), path.name))

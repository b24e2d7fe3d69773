"""Which files are pictures, and which folders hold the numbered frames of one clip."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".bmp", ".tif", ".tiff"}
    | {".heic", ".heif", ".hif", ".avif"}
)
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
NUMBERED = re.compile(r"(|.*[^0-9])([0-9]+)([^0-9]*)", re.DOTALL)  # around a name's last number


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def open_image(path: Path) -> "ImageFile":
    """By its content, in one of our formats. Only its header is read."""
    import pillow_heif
    from PIL import Image

    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
    # The caller has its own limit of size, and odd tags do no harm.
    with warnings.catch_warnings(action="ignore"):
        return Image.open(path, formats=PICTURE_FORMATS)


def numbered_frames(folder: Path) -> list[Path]:
    """Its pictures by number, if their names differ in nothing else. One with no number, such
    as `cover.jpg`, is no frame."""
    pictures = filter(is_picture, folder.iterdir() if folder.is_dir() else ())
    parts = {path: match for path in pictures if (match := NUMBERED.fullmatch(path.stem.lower()))}
    if len({(match[1], match[3]) for match in parts.values()}) > 1:
        return []
    return sorted(parts, key=lambda path: (int(parts[path][2]), path.name))


def is_animated(picture: "ImageFile") -> bool:
    """The further pictures of other formats are pages, previews or maps of depth."""
    return picture.format in ("PNG", "WEBP", "AVIF") and getattr(picture, "is_animated", False)

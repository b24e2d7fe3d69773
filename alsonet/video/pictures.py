"""The limits that videos and pictures share, and how to open a picture within them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from alsonet.common.errors import InputError
from alsonet.common.pictures import PICTURE_FORMATS

MAX_SIZE = (8192, 4320)
MAX_ASPECT = 32  # a backbone that enlarges the shorter side would make a thinner frame enormous
URL = re.compile(r"[a-z]{2,}:", re.IGNORECASE)


def check_file(path: Path) -> None:
    if not path.exists():
        hint = "; a URL must be downloaded first" if URL.match(str(path)) else ""
        raise InputError(f"{path}: no such file{hint}")
    if not path.is_file():
        raise InputError(f"{path}: not a file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_SIZE[0] * MAX_SIZE[1]:
        raise too_large(path)
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"{path}: {width} x {height} is thinner than the limit, 1:{MAX_ASPECT}")


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: frames are over the limit of {MAX_SIZE[0]} x {MAX_SIZE[1]}")


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Only its header is read until its pixels are asked for."""
    check_file(path)
    try:
        with Image.open(path, formats=PICTURE_FORMATS) as picture:
            check_size(path, *picture.size)
            yield picture
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "not a picture, or cut short"
        raise InputError(f"{path}: {cause}") from None


def read_picture(path: Path) -> Image.Image:
    """In RGB, with white behind any transparency."""
    with open_picture(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I;16"):  # Pillow would clip these at 255
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture.convert("RGB")

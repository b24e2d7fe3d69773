"""Open a picture within the limits, the right way up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from alsonet.common.errors import InputError
from alsonet.common.pictures import PICTURE_FORMATS
from alsonet.video.limits import check_file, check_size, too_large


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

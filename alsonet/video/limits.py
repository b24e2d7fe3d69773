"""What a video and a picture must both be."""

import re
from pathlib import Path

from alsonet.common.errors import InputError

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

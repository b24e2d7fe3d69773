"""One spelling for a clip's name, whether a captions file, a folder or an HDF5 file gives it."""

import re
import unicodedata
from pathlib import PureWindowsPath

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".gif"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".flv", ".ogv", ".wmv"}
    | {".m2ts", ".m2t", ".vob", ".asf", ".f4v", ".3g2", ".qt", ".divx"}
)
SUBTITLE_SUFFIXES = frozenset({".vtt", ".srt"})
NUMBERED_ID = re.compile(r"vid(eo)?\d+", re.IGNORECASE)
# What a spreadsheet makes of an id that begins with - or =, or that is a long number.
DAMAGED_ID = re.compile(r"#[A-ZÀ-Þ¿¡/0]+[?!]|#N/A|Err:\d+|=.*|\d[.,]\d+E\+\d+")


def clip_name(text: str) -> str:
    """Without a video's folder and extension, and with accents composed, which a Mac may not do.

    `VID1` is `vid1`. Other names keep their case, which tells YouTube's ids apart.
    """
    name = unicodedata.normalize("NFC", text)
    if "." in name and (path := PureWindowsPath(name)).suffix.lower() in VIDEO_SUFFIXES:
        name = path.stem  # a Windows path splits at both kinds of slash
    return name.lower() if NUMBERED_ID.fullmatch(name) else name


def path_parts(text: str) -> tuple[str, ...]:
    """Its folders, and then its `clip_name`."""
    parts = PureWindowsPath(unicodedata.normalize("NFC", text)).parts  # at both kinds of slash
    return (*parts[:-1], *map(clip_name, parts[-1:]))

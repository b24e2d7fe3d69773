"""The forms in which a program can hand over a video."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from alsonet.backbones.embedding import Source
from alsonet.common.errors import InputError
from alsonet.video.reading import Frames, Part

Video = str | PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | np.ndarray | Part


def is_one_video(videos: object) -> bool:
    """Bytes, files and arrays can be iterated over too, but are not lists of videos."""
    kinds = str, PathLike, bytes, bytearray, memoryview, Part
    if isinstance(videos, np.ndarray):
        return videos.dtype.kind not in "OU"
    return isinstance(videos, kinds) or hasattr(videos, "read") or not hasattr(videos, "__iter__")


class Sources(ExitStack):
    """Bytes and open files are copied to scratch files, which last until the block ends."""

    def __init__(self) -> None:
        super().__init__()
        self._labels: dict[str, str] = {}

    def each(self, videos: Sequence[Video]) -> Iterator[Source]:
        for number, video in enumerate(videos, 1):
            yield self.of(video, f"video {number}")

    def of(self, video: Any, label: str = "the video") -> Source:
        if isinstance(video, Part):
            return video
        if isinstance(video, np.ndarray):
            return Frames(video[None] if video.ndim == 3 else video, label)
        return self.path_of(video, label)

    def path_of(self, video: Any, label: str = "the video") -> Path:
        if isinstance(video, str | PathLike):
            return Path(video)
        file = io.BytesIO(video) if isinstance(video, bytes | bytearray | memoryview) else video
        if not hasattr(file, "read"):
            raise InputError(
                f"{label}: a path, bytes or an open file is needed, not {type(video).__name__}"
            )
        if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
            raise InputError(f"{label}: the file must be open, with the mode 'rb'")
        name = getattr(file, "name", None)
        name = name if isinstance(name, str) else label
        path = Path(self.enter_context(tempfile.TemporaryDirectory()), f"video{Path(name).suffix}")
        if getattr(file, "seekable", bool)():
            file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        self._labels[str(path)] = name
        return path

    def named(self, error: InputError) -> InputError:
        """With the caller's name for the video, in place of its scratch file's."""
        path, _, cause = str(error).partition(": ")
        return InputError(f"{self._labels[path]}: {cause}") if path in self._labels else error

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        super().__exit__(kind, error, traceback)
        if isinstance(error, InputError) and (named := self.named(error)) is not error:
            raise named from None

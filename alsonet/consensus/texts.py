"""The training captions that `alsonet-plus` is made from, with their vectors."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import write_buffered
from alsonet.common.records import Record, check_version

VERSION = 1


class ClipText(Record):
    name: str
    has_input: bool
    captions: list[str]  # tokenised
    classes: list[str | None]  # a caption's tags; None if it is not fit to be written


class _Stored(Record):
    clips: list[ClipText]


@dataclass(frozen=True)
class Texts:
    clips: list[ClipText]  # those with an input come first
    vectors: np.ndarray  # [clips, width]; the width is 0 if the backbone has no text tower

    @property
    def extra_clips(self) -> int:
        return sum(not clip.has_input for clip in self.clips)

    def without_extra(self) -> Self:
        count = len(self.clips) - self.extra_clips
        return type(self)(self.clips[:count], self.vectors[:count])

    def save(self, path: Path) -> None:
        clips = np.frombuffer(_Stored(clips=self.clips).model_dump_json().encode(), np.uint8)
        vectors = self.vectors.astype(np.float16)
        write_buffered(
            path,
            lambda file: np.savez_compressed(
                file, format_version=VERSION, clips=clips, vectors=vectors
            ),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:  # never unpickles
                check_version(path, int(stored["format_version"]), VERSION)
                return cls(
                    _Stored.model_validate_json(stored["clips"].tobytes()).clips, stored["vectors"]
                )
        except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
            raise InputError(f"{path}: damaged ({first_line(error)})") from None

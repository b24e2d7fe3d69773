"""A model's input streams: computed from a video in any form, or given by the user."""

import io
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from alsonet.common.errors import InputError
from alsonet.data.clip_names import clip_name
from alsonet.features.backbones.embedding import Outcome, Source, embed_videos
from alsonet.features.backbones.loading import load_backbone
from alsonet.model.config import ModelConfig
from alsonet.store.features import Stream
from alsonet.store.recipes import CATEGORY, Precision
from alsonet.video.emptiness import Verdicts, why_empty
from alsonet.video.files import Footage
from alsonet.video.pictures import is_picture
from alsonet.video.reading import Backbone, Frames, Part, Span, Streams

Video = str | PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | np.ndarray | Part

Given = Mapping[str, Any]  # stream -> an array, a `.npy`, or an HDF5 file or folder of many clips

LOADING = threading.Lock()  # for all models, because loading borrows settings of the process
VERDICTS = "verdicts"  # beside a clip's streams: whether each of its frames shows anything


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


def reason_for_no_caption(clip: Streams) -> str | None:
    return why_empty(map(int, clip[VERDICTS].flat)) if VERDICTS in clip else None


def with_verdicts(backbones: Mapping[str, Backbone]) -> dict[str, Backbone]:
    return {**backbones, VERDICTS: Verdicts(backbones[min(backbones)])}  # appearance comes first


class Inputs:
    def __init__(
        self, name: str, config: ModelConfig, device: str, precision: Precision | None
    ) -> None:
        self._name, self._device = name, device
        self._architecture = config.architecture
        self._recipes = {stream: config.features[stream] for stream in config.architecture.streams}
        if precision is not None:
            change = {"precision": precision}
            self._recipes = {s: r.model_copy(update=change) for s, r in self._recipes.items()}
        self._backbones: dict[str, Backbone] = {}

    def of_videos(self, videos: Sequence[Source], given: Given) -> Iterator[Outcome]:
        """Each video's streams, or the reason that it has none. A given stream is not computed."""
        self._check_names(given)
        backbones = self._load([stream for stream in self._recipes if stream not in given])
        with ExitStack() as closing:
            parts = [self._read_given(s, each, videos, closing) for s, each in given.items()]
            if backbones:
                parts.append(embed_videos(with_verdicts(backbones), videos))
            yield from map(self._join, zip(*parts, strict=True))

    def of_film(
        self, footage: Footage, longest: float, progress: bool
    ) -> Iterator[tuple[Span, Streams]]:
        from alsonet.captioning.films import embed_film  # OpenCV is slow to import

        backbones = with_verdicts(self.all_backbones())
        for span, outcome in embed_film(backbones, footage, longest, progress):
            yield span, self._checked(outcome)

    def all_backbones(self) -> dict[str, Backbone]:
        if stream := self._first_imported(self._recipes):
            raise InputError(
                f"{self._name}: its {stream} stream was imported, so it cannot be computed from"
                f" video alone; train with a backbone named in extract.{stream}"
            )
        return self._load(list(self._recipes))

    def of_arrays(self, given: Given) -> Streams:
        self._check_names(given)
        if missing := [stream for stream in self._recipes if stream not in given]:
            raise InputError(f"features: the model also needs the stream '{missing[0]}'")
        return {stream: self._one_clip(stream, array) for stream, array in given.items()}

    def batch(self, clips: Sequence[Streams]) -> dict[str, np.ndarray]:
        """Each stream's [clips, K, width], as the pipeline takes them from its store."""
        frames, numbers = self._architecture.network.frames, np.arange(len(clips))
        batch = {
            stream: Stream.of([clip[stream] for clip in clips]).take(numbers, frames, None)
            for stream in self._recipes
        }
        if count := self._architecture.category_count:  # a new video gets them all, evenly
            batch[CATEGORY] = np.full((len(clips), frames, count), 1 / count)
        return batch

    def _load(self, streams: Sequence[str]) -> dict[str, Backbone]:
        if stream := self._first_imported(streams):
            raise InputError(
                f"{self._name}: its {stream} stream was imported, so it cannot be computed from a"
                f" video; pass vectors of {self._architecture.streams[stream]} numbers with"
                f" `--features {stream}=PATH`, or in Python `features={{'{stream}': vectors}}`"
            )
        if not self._backbones.keys() >= set(streams):
            with LOADING:
                for each in (each for each in streams if each not in self._backbones):
                    self._backbones[each] = load_backbone(each, self._recipes[each], self._device)
        return {stream: self._backbones[stream] for stream in streams}

    def _first_imported(self, streams: Iterable[str]) -> str | None:
        return next((each for each in streams if self._recipes[each].backbone is None), None)

    def _join(self, parts: Sequence[Outcome]) -> Outcome:
        vectors: Streams = {}
        for part in parts:
            if isinstance(part, InputError):
                return part
            vectors |= self._checked(part)
        return vectors

    def _checked(self, clip: Streams) -> Streams:
        for stream in clip.keys() - {VERDICTS}:
            self._check_width(stream, clip[stream], self._recipes[stream].source)
        return clip

    def _read_given(
        self, stream: str, given: Any, videos: Sequence[Source], closing: ExitStack
    ) -> Iterator[Outcome]:
        if not isinstance(given, str | Path) or Path(given).suffix.lower() == ".npy":
            if len(videos) > 1:
                raise InputError(
                    f"features of {stream}: one clip's vectors cannot serve {len(videos)} videos;"
                    " give an HDF5 file or a folder of .npy, named as the videos are"
                )
            return iter([{stream: self._one_clip(stream, given)} for _ in videos])
        if not Path(given).exists():
            raise InputError(f"{given}: no such file or folder")
        from alsonet.features.imported import ImportedStream  # h5py is slow to import

        imported = ImportedStream(Path(given), self._recipes[stream].rows, closing)
        paths = {video.resolve(): video for video in videos if isinstance(video, Path)}.values()
        namesakes = Counter(clip_name(path.name) for path in paths)

        def read(video: Source) -> Outcome:
            if not isinstance(video, Path):
                return InputError(f"{given}: is looked up by name, which only a whole file has")
            if namesakes[name := clip_name(video.name)] > 1:
                return InputError(f"{video}: another video has its name, by which {given} goes")
            if name not in imported.entries and is_picture(video):
                name = clip_name(video.stem)
            if name not in imported.entries:
                return InputError(f"{video}: {given} holds no clip '{name}'")
            imported.width = None  # the model decides the width, and not an earlier clip
            try:
                vectors = imported.read(name)
                return {stream: self._check_width(stream, vectors, f"{given}: clip {name}")}
            except InputError as error:
                return error

        return map(read, videos)

    def _one_clip(self, stream: str, given: Any) -> np.ndarray:
        from alsonet.features.imported import read_vectors

        is_file = isinstance(given, str | Path)
        source = str(given) if is_file else f"features of {stream}"
        array = Path(given) if is_file else given
        vectors = read_vectors(array, self._recipes[stream].rows, source)
        return self._check_width(stream, vectors, source)

    def _check_width(self, stream: str, vectors: np.ndarray, source: str) -> np.ndarray:
        if vectors.shape[1] != (width := self._architecture.streams[stream]):
            raise InputError(
                f"{source}: {vectors.shape[1]} wide, but the model's {stream} is {width}"
            )
        return vectors

    def _check_names(self, given: Given) -> None:
        if unknown := [stream for stream in given if stream not in self._recipes]:
            known = ", ".join(self._recipes)
            raise InputError(f"{self._name}: no stream '{unknown[0]}', only {known}")

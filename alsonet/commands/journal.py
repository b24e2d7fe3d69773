"""The captions that an unfinished `alsonet caption --output` has so far, in a file beside it."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from alsonet.captioning.results import Result
from alsonet.common.errors import InputError
from alsonet.common.files import digest, naming
from alsonet.datasets.names import files_under

VERSION = "4"  # raise it when the same model and video get another result

Outcomes = Iterator[Result | InputError]


class Journal:
    """An entry counts only for the same video, settings and `sources`, such as the model."""

    def __init__(self, output: Path, settings: str, sources: Sequence[Path]) -> None:
        self._path = output.with_name(f".{output.name}.progress")
        self._job = digest((), VERSION, settings, *map(_stamp, sources))

    def outcomes(self, videos: Sequence[str], caption: Callable[[list[str]], Outcomes]) -> Outcomes:
        keys, done = [digest((), self._job, _stamp(Path(v))) for v in videos], self._read()
        left = [video for video, key in zip(videos, keys, strict=True) if key not in done]
        if len(left) < len(videos):
            print(
                f"Going on after {len(videos) - len(left)} of {len(videos)} videos", file=sys.stderr
            )
        try:
            yield from self._merge(keys, done, caption(left))
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from here.", file=sys.stderr)
            raise

    def _merge(self, keys: Sequence[str], done: Mapping[str, Result], fresh: Outcomes) -> Outcomes:
        for key in keys:
            outcome = done.get(key) or next(fresh)
            if key not in done and isinstance(outcome, Result):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with naming(self._path), self._path.open("a") as file:
                    file.write("\n" + json.dumps([key, asdict(outcome)]))
            yield outcome

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def _read(self) -> dict[str, Result]:
        done = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError):  # a kill can cut a line short
                key, fields = json.loads(line)
                done[key] = Result(**fields)
        return done


def _stamp(path: Path) -> str:
    """Changes with a file, or with any file in a folder."""
    stats = []
    with suppress(OSError, InputError):  # captioning says that it cannot be read
        files = files_under(path) if path.is_dir() else [path]
        stats = [(file.name, file.stat()) for file in files if file.is_file()]
    return ascii([path.resolve(), *((name, s.st_size, s.st_mtime_ns) for name, s in stats)])

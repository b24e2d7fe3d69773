"""Where `alsonet caption` writes, what it must never replace, and how it goes on after a kill."""

import io
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Self, TextIO

from alsonet.captioning.results import CLIP_WRITERS, SUBTITLE_WRITERS, Cue, Result, as_utf8
from alsonet.common.errors import InputError, print_error
from alsonet.common.files import atomic, digest, naming, read_text, write_text
from alsonet.common.progress import Progress
from alsonet.data.authorship import Mark, mark_file, model_name
from alsonet.data.clip_names import VIDEO_SUFFIXES, composed
from alsonet.data.columns import USUAL_COLUMNS
from alsonet.data.folders import SUBTITLE_SUFFIXES, files_under
from alsonet.data.subtitles import read_cues
from alsonet.data.tables import Pair, read_sheet
from alsonet.video.pictures import is_picture

SHEETS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
FORMAT_BY_SUFFIX = SHEETS | {".json": "json", ".jsonl": "json", ".srt": "srt", ".vtt": "vtt"}
OTHER_SHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".tab")

VERSION = "5"  # raise it when the same model and video get another result

Outcomes = Iterator[Result | InputError]


@dataclass(frozen=True)
class Target:
    path: Path | None  # None: the standard output
    form: str
    overwrite: bool
    model: str  # that writes the captions

    def for_each(self, videos: Sequence[str]) -> dict[str, Self]:
        """A file of subtitles for each video: beside it, or in the folder `path`.

        One that is there already is passed over, so that a stopped run goes on.
        """
        if self.path and not self.path.is_dir() and (self.path.suffix or self.path.exists()):
            raise InputError(f"{self.path}: for {len(videos)} videos, --output must be a folder")
        named = {Path(os.path.abspath(video)): video for video in videos}  # noqa: PTH100
        top = os.path.commonpath([path.parent for path in named]) if self.path and named else ""
        stems, targets = Counter(path.with_suffix("") for path in named), {}
        for path, video in named.items():
            name = path.name if stems[path.with_suffix("")] > 1 else path.stem
            folder = self.path / path.parent.relative_to(top) if self.path else Path(video).parent
            file = folder / f"{name}.{self.form}"
            if not file.exists() or (self.overwrite and _is_drafted(file)):
                targets[video] = replace(self, path=file)
            elif _is_drafted(file):
                print(f"note: {file}: exists; add --overwrite to replace it", file=sys.stderr)
            else:
                print(f"note: {file}: a person wrote it, so it is left as it is", file=sys.stderr)
        return targets

    def write_subtitles(self, video: str, cues: Sequence[Cue]) -> None:
        if not cues:
            print(
                f"note: {video}: no cue, because none of its scenes shows anything", file=sys.stderr
            )
        if doubted := [f"{cue.start:.0f}" for cue in cues if cue.is_doubtful]:
            print(
                f"note: {video}: the cues at {', '.join(doubted)} s are doubtful", file=sys.stderr
            )
        model = model_name(self.model)
        with opened(self.path) as file:
            SUBTITLE_WRITERS[self.form](cues, file, model)
            if self.path:  # a file may have come there meanwhile
                check_output(self.path, [], self.overwrite)
        if self.path and self.form == "srt" and cues:
            write_text(mark_file(self.path), str(Mark.of(model, (cue.caption for cue in cues))))

    def write_captions(
        self,
        names: Sequence[str],
        videos: Sequence[str],
        outcomes: Outcomes,
        failures: list[InputError],
    ) -> None:
        """`names` are the files and folders that were asked for. Adds to `failures`."""
        done = set[str]()

        def captioned() -> Iterator[tuple[str, Result]]:
            progress = Progress(videos, "captioning", unit="video")
            for video, outcome in zip(progress, outcomes, strict=True):
                progress.clear()
                if isinstance(outcome, InputError):
                    print_error(outcome)
                    failures.append(outcome)
                    continue
                if outcome.reason:
                    print(f"note: {video}: no caption, because {outcome.reason}", file=sys.stderr)
                done.add(video)
                yield video, outcome

        results = captioned()
        if first := next(results, None):  # with no caption, an earlier output is left as it is
            with opened(self.path) as file:
                CLIP_WRITERS[self.form](chain([first], results), file, model_name(self.model))
                if self.path:  # a file may have come there meanwhile
                    check_output(self.path, [], self.overwrite)
                    require_nothing_lost(self.path, names, done, bool(failures))

    @contextmanager
    def resuming(
        self,
        videos: list[str],
        caption: Callable[[list[str]], Outcomes],
        settings: str,
        sources: Sequence[Path],
    ) -> Iterator[Outcomes]:
        """Each video's outcome, through a `Journal` that lasts until the block has succeeded."""
        if not (self.path and len(videos) > 1):
            yield caption(videos)
            return
        journal = Journal(self.path, settings, sources)
        yield journal.outcomes(videos, caption)
        # Videos that have vanished may come back, and the others then need no second captioning.
        if all(map(os.path.lexists, journal.failed)):
            journal.discard()


def write_subtitles(
    targets: Mapping[str, Target], describe: Callable[[str], list[Cue]], failures: list[InputError]
) -> None:
    """Adds to `failures`."""
    for video in Progress(targets, "subtitles", unit="video", disable=len(targets) == 1):
        try:
            targets[video].write_subtitles(video, describe(video))
        except InputError as error:
            if not str(error).startswith(f"{Path(video)}: "):  # it would recur with each
                raise
            print_error(error)
            failures.append(error)


def _is_drafted(subtitles: Path) -> bool:
    """Whether a model wrote all of its cues, if it has any."""
    with suppress(InputError, OSError):
        is_empty = subtitles.stat().st_size < 100 and "-->" not in read_text(subtitles)
        return is_empty or all(p.drafted_by for p in read_cues(subtitles, "", lambda _: None))
    return False


def choose_format(asked: str | None, output: Path | None) -> str:
    """A file that opens in a spreadsheet always holds what its extension promises."""
    suffix = output.suffix.lower() if output else ""
    form = asked or FORMAT_BY_SUFFIX.get(suffix, "text")
    if suffix in OTHER_SHEETS:
        raise InputError(f"{output}: this kind of spreadsheet is not written; take .xlsx or .csv")
    if form == "xlsx" and suffix != ".xlsx":
        raise InputError("the format xlsx needs an --output that ends in .xlsx")
    if SHEETS.get(suffix, form) != form:
        raise InputError(f"{output}: its extension contradicts the format {form}")
    return form


def check_output(path: Path, videos: Sequence[str], overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a plain file, so it cannot be an output")
    inputs, target = {Path(video).resolve() for video in videos}, path.resolve()
    is_input = target in inputs or (is_picture(target) and target.parent in inputs)
    if is_input or VIDEO_SUFFIXES & {path.suffix.lower(), target.suffix.lower()}:
        raise InputError(f"{path}: a video, so it cannot be an output")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: exists; add --overwrite to replace it")
    if path.exists() and path.suffix.lower() in FORMAT_BY_SUFFIX:
        _require_no_corrections(path)


def _require_no_corrections(path: Path) -> None:
    """Refuse to replace an output of ours in which a person has since written captions."""
    pairs: list[Pair] = []
    with suppress(InputError, OSError):
        if path.suffix.lower() in SUBTITLE_SUFFIXES:
            pairs = read_cues(path, "", lambda _: None)
        else:
            pairs = read_sheet(path, USUAL_COLUMNS, needs_header=False)
    if places := [pair.place for pair in pairs if pair.is_correction and pair.text]:
        raise InputError(
            f"{path}: has {len(places)} caption(s) that a person wrote, such as in {places[0]}, so"
            " it is left as it is; take another --output, or delete it"
        )


def require_nothing_lost(
    path: Path, names: Sequence[str], captioned: Collection[str], has_failed: bool
) -> None:
    """Refuse to replace captions of videos that were asked for again, but are out of reach.

    A video that was deleted from among others is no such loss. One whose whole folder is gone or
    empty is, because an unplugged disk looks like that.
    """
    if not path.exists():
        return
    mend = "so it is left as it is; bring the videos back, or move this file away, and run again"
    try:
        earlier = [Path(p.key) for p in read_sheet(path, USUAL_COLUMNS, False) if p.text]
    except InputError:
        if has_failed:
            raise InputError(f"{path}: some videos got no caption, {mend}") from None
        return
    asked, found = ({Path(composed(as_utf8(name))) for name in each} for each in (names, captioned))
    is_deserted = cache(_is_deserted)
    is_same_job = has_failed or not found.isdisjoint(earlier)  # a shell's * skips a missing disk

    def is_lost(video: Path) -> bool:
        is_asked = not asked.isdisjoint([video, *video.parents])
        is_unreadable = has_failed and is_asked and os.path.lexists(video)
        is_away = (is_asked or is_same_job) and is_deserted(video.parent)
        return video in asked or is_unreadable or is_away

    dropped = [video for video in earlier if Path(composed(str(video))) not in found]
    if lost := list(filter(is_lost, dropped)):
        raise InputError(
            f"{path}: has captions of {len(lost)} video(s) that cannot be read now, such as"
            f" {lost[0]}, {mend}"
        )
    if dropped and is_same_job:
        note = f"no longer has {len(dropped)} video(s), such as {dropped[0]}"
        print(f"note: {path}: {note}", file=sys.stderr)


def _is_deserted(folder: Path) -> bool:
    try:
        return not any(folder.iterdir())
    except OSError:
        return True


@contextmanager
def opened(path: Path | None) -> Iterator[TextIO]:
    """UTF-8. A name in another encoding is escaped in a file, and keeps its bytes in a pipe."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        yield sys.stdout
        return
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


class Journal:
    """An entry counts only for the same video, settings and `sources`, such as the model."""

    def __init__(self, output: Path, settings: str, sources: Sequence[Path]) -> None:
        self._path = output.with_name(f".{output.name}.progress")
        self._job = digest((), VERSION, settings, *map(_stamp, sources))
        self.failed: list[str] = []

    def outcomes(self, videos: Sequence[str], caption: Callable[[list[str]], Outcomes]) -> Outcomes:
        keys, done = [digest((), self._job, _stamp(Path(v))) for v in videos], self._read()
        left = [video for video, key in zip(videos, keys, strict=True) if key not in done]
        if len(left) < len(videos):
            print(
                f"Going on after {len(videos) - len(left)} of {len(videos)} videos", file=sys.stderr
            )
        try:
            for video, outcome in zip(videos, self._merge(keys, done, caption(left)), strict=True):
                if isinstance(outcome, InputError):
                    self.failed.append(video)
                yield outcome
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

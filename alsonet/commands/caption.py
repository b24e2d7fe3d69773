"""`alsonet caption`: from the command line's words to a written output."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from alsonet.captioning.results import Result
from alsonet.captioning.writers import CLIP_WRITERS, SUBTITLE_WRITERS
from alsonet.commands.journal import Journal
from alsonet.common.errors import InputError, print_error, print_warning
from alsonet.common.files import atomic
from alsonet.common.pictures import is_picture
from alsonet.datasets.names import VIDEO_SUFFIXES
from alsonet.datasets.sources import clips_under, passed_over
from alsonet.decoding.settings import DecoderName
from alsonet.store.streams import Precision

FORMAT_BY_SUFFIX = {".json": "json", ".jsonl": "json", ".csv": "csv", ".srt": "srt", ".vtt": "vtt"}


@dataclass(frozen=True)
class Options:
    model: str
    format: str | None
    output: Path | None
    overwrite: bool
    decoder: DecoderName | None
    verbs: Sequence[str]
    features: Sequence[str]
    max_span: float
    explain: Path | None
    device: str | None
    int8: bool
    precision: Precision | None = None


def run_caption(names: Sequence[str], options: Options) -> bool:
    """Whether every video got its caption. Mistakes in the options are found before slow work."""
    suffix = options.output.suffix.lower() if options.output else ""
    form = options.format or FORMAT_BY_SUFFIX.get(suffix, "text")
    videos, failures = find_videos(names)
    features = dict(map(_stream_and_path, options.features))
    _check(options, form, videos)
    for error in failures:
        print_error(error)
    if not videos:
        return False

    from alsonet.captioning.captioner import Captioner

    captioner = Captioner(
        options.model, device=options.device, int8=options.int8, precision=options.precision
    )
    verbs, decoder = options.verbs, options.decoder
    if form in SUBTITLE_WRITERS:
        cues = captioner.describe(
            videos[0], max_span=options.max_span, verbs=verbs, decoder=decoder, progress=True
        )
        with _output(options.output) as file:
            SUBTITLE_WRITERS[form](cues, file)
        return not failures

    caption = partial(captioner.caption_each, verbs=verbs, decoder=decoder, features=features)
    journal = None
    if options.output and len(videos) > 1:
        settings = repr(replace(options, overwrite=False))
        journal = Journal(options.output, settings, [Path(options.model), *features.values()])
    outcomes = journal.outcomes(videos, caption) if journal else caption(videos)
    if picture := options.explain:
        result = captioner.explain(
            videos[0], picture, verbs=verbs, decoder=decoder, features=features
        )
        outcomes = iter([result])

    def captioned() -> Iterator[tuple[str, Result]]:
        progress = tqdm(videos, unit="video", leave=False, disable=None)
        for video, outcome in zip(progress, outcomes, strict=True):
            progress.clear()
            if isinstance(outcome, InputError):
                print_error(outcome)
                failures.append(outcome)
            else:
                yield video, outcome

    results = captioned()
    if first := next(results, None):  # with no caption, an earlier output is left as it is
        with _output(options.output) as file:
            CLIP_WRITERS[form](chain([first], results), file)
    if journal:
        journal.discard()
    return not failures


def find_videos(names: Sequence[str]) -> tuple[list[str], list[InputError]]:
    videos: list[str] = []
    failures = []
    for name in names:
        if name.startswith("-") and not Path(name).suffix and not Path(name).exists():
            raise InputError(f"{name}: no such option or file; see `alsonet caption --help`")
        if not (name and Path(name).is_dir()):
            videos.append(name)
        elif found := clips_under(Path(name)):
            videos += map(str, found)
            _say_how_pictures_were_taken(name, found)
            if note := passed_over(Path(name), found):
                print_warning(note)
        else:
            cause = passed_over(Path(name), ()) or f"{name}: it is empty"
            failures.append(InputError(f"{cause}, so the folder holds no videos or pictures"))
    return videos, failures


def _say_how_pictures_were_taken(folder: str, clips: Sequence[Path]) -> None:
    """Numbered photos look like frames, and one stray copy makes frames look like photos."""
    if framed := [clip for clip in clips if clip.is_dir()]:
        print_warning(
            f"{framed[0]}: numbered pictures are taken as the frames of one clip, in"
            f" {len(framed)} folder(s); name the files to caption each"
        )
    if singles := sum(map(is_picture, clips)):
        print_warning(f"{folder}: {singles} picture(s) are not numbered alike, so each is a clip")


def _stream_and_path(text: str) -> tuple[str, Path]:
    stream, _, path = text.partition("=")
    if not path:
        raise InputError(f"--features {text}: write STREAM=PATH, such as motion=clip.npy")
    return stream, Path(path).expanduser()


def _check(options: Options, form: str, videos: Sequence[str]) -> None:
    if len(videos) > 1 and (options.explain or form in SUBTITLE_WRITERS):
        what = "--explain" if options.explain else f"the format {form}"
        raise InputError(f"{what} takes one video, not {len(videos)}")
    if form in SUBTITLE_WRITERS and (options.explain or options.features):
        raise InputError(f"--explain and --features are for whole clips, not the format {form}")
    if options.explain and options.explain == options.output:
        raise InputError(f"{options.output}: named by both --explain and --output")
    for path in filter(None, [options.output, options.explain]):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a plain file, so it cannot be an output")
        inputs = {Path(video).resolve() for video in videos}
        is_input = path.resolve() in inputs or (
            is_picture(path) and path.parent.resolve() in inputs
        )
        if is_input or path.suffix.lower() in VIDEO_SUFFIXES:
            raise InputError(f"{path}: a video, so it cannot be an output")
        if path.exists() and not options.overwrite:
            raise InputError(f"{path}: exists; add --overwrite to replace it")


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    """UTF-8, except that a file name in another encoding keeps its bytes."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
        yield sys.stdout
        return
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        yield file

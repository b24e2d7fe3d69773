"""`alsonet caption`: from the command line's words to a written output."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from alsonet.captioning.hub import find_model
from alsonet.captioning.results import Result
from alsonet.captioning.writers import CLIP_WRITERS, MAX_WORKBOOK_VIDEOS, SUBTITLE_WRITERS
from alsonet.commands.journal import Journal
from alsonet.commands.outputs import check_output, choose_format, opened, require_nothing_lost
from alsonet.commands.starting import quick_start
from alsonet.common.errors import InputError, print_error, print_warning
from alsonet.common.files import sole_writer, write_text
from alsonet.common.pictures import is_picture
from alsonet.common.progress import Progress
from alsonet.datasets.authorship import Mark, mark_file, model_name
from alsonet.datasets.names import files_under
from alsonet.datasets.sources import clips_among, passed_over
from alsonet.decoding.settings import DecoderName
from alsonet.store.general import GENERAL
from alsonet.store.streams import Precision

if TYPE_CHECKING:
    from alsonet.captioning.captioner import Captioner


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
    frame_folders: bool = False
    videos_only: bool = False


def run_caption(names: Sequence[str], options: Options) -> bool:
    """Whether every video got its caption. Mistakes in the options are found before slow work."""
    form = choose_format(options.format, options.output)
    videos, failures = find_videos(names, options.frame_folders, options.videos_only)
    if len(names) == 1 and (options.explain or form in SUBTITLE_WRITERS):  # a film, not its poster
        videos = [video for video in videos if not is_picture(Path(video))] or videos
    features = dict(map(_stream_and_path, options.features))
    _check(options, form, videos)
    if options.model == GENERAL:
        find_model(GENERAL)  # its absence is told before torch is imported
    for error in failures:
        print_error(error)
    if not videos:
        return False
    with sole_writer(options.output, wait=False) if options.output else nullcontext():
        with quick_start(options.model):
            from alsonet.captioning.captioner import Captioner

            captioner = Captioner(
                options.model, device=options.device, int8=options.int8, precision=options.precision
            )
        if form in SUBTITLE_WRITERS:
            _write_subtitles(captioner, videos[0], form, options)
        else:
            _write_captions(captioner, names, videos, features, form, options, failures)
    return not failures


def _write_subtitles(captioner: "Captioner", video: str, form: str, options: Options) -> None:
    cues = captioner.describe(
        video,
        max_span=options.max_span,
        verbs=options.verbs,
        decoder=options.decoder,
        progress=True,
    )
    if not cues:
        print(f"note: {video}: no cue, because none of its scenes shows anything", file=sys.stderr)
    if doubted := [f"{cue.start:.0f}" for cue in cues if cue.is_doubtful]:
        print(f"note: {video}: the cues at {', '.join(doubted)} s are doubtful", file=sys.stderr)
    model = model_name(options.model)
    with opened(options.output) as file:
        SUBTITLE_WRITERS[form](cues, file, model)
        if options.output:  # a file may have come there meanwhile
            check_output(options.output, [], options.overwrite)
    if options.output and form == "srt" and cues:
        write_text(mark_file(options.output), str(Mark.of(model, (cue.caption for cue in cues))))


def _write_captions(
    captioner: "Captioner",
    names: Sequence[str],
    videos: Sequence[str],
    features: dict[str, Path],
    form: str,
    options: Options,
    failures: list[InputError],
) -> None:
    """Adds to `failures`."""
    verbs, decoder, output = options.verbs, options.decoder, options.output
    caption = partial(captioner.caption_each, verbs=verbs, decoder=decoder, features=features)
    journal, done = None, set[str]()
    if output and len(videos) > 1:
        settings = repr(replace(options, overwrite=False))
        journal = Journal(output, settings, [captioner.folder, *features.values()])
    outcomes = journal.outcomes(videos, caption) if journal else caption(videos)
    if picture := options.explain:
        result = captioner.explain(
            videos[0], picture, verbs=verbs, decoder=decoder, features=features
        )
        outcomes = iter([result])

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
        with opened(output) as file:
            CLIP_WRITERS[form](chain([first], results), file, model_name(options.model))
            if output:  # a file may have come there meanwhile
                check_output(output, [], options.overwrite)
                require_nothing_lost(output, names, done, bool(failures))
    # Videos that have vanished may come back, and the others then need no second captioning.
    if journal and all(video in done or os.path.lexists(video) for video in videos):
        journal.discard()


def find_videos(
    names: Sequence[str], frame_folders: bool = False, videos_only: bool = False
) -> tuple[list[str], list[InputError]]:
    videos: list[str] = []
    failures: list[InputError] = []
    for name in names:
        if name.startswith("-") and not Path(name).suffix and not Path(name).exists():
            raise InputError(f"{name}: no such option or file; see `alsonet caption --help`")
        if not os.path.isdir(name):  # noqa: PTH112, which raises behind a locked folder
            videos.append(name)
            continue
        folder, failed = Path(name), len(failures)
        files = list(files_under(folder, on_unreadable=failures.append))
        files = [file for file in files if not (videos_only and is_picture(file))]
        if found := clips_among(files, frame_folders):
            videos += map(str, found)
            if note := passed_over(folder, found, files):
                print_warning(note)
        elif len(failures) == failed:
            cause = f"{note}, so" if (note := passed_over(folder, (), files)) else f"{name}:"
            kinds = "videos" if videos_only else "videos or pictures"
            failures.append(InputError(f"{cause} the folder holds no {kinds}"))
    return videos, failures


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
    if form == "xlsx" and len(videos) > MAX_WORKBOOK_VIDEOS:
        raise InputError(f"{options.output}: holds at most {MAX_WORKBOOK_VIDEOS} videos; take .csv")
    for path in filter(None, [options.output, options.explain]):
        check_output(path, videos, options.overwrite)

"""Add what is new in an archive to its catalogue, and caption what a model has not yet."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_to_bytes

from alsonet.catalogue.database import Database, Scene, changing, opened, scenes_where
from alsonet.catalogue.details import set_details, update_details
from alsonet.catalogue.hubness import add_hubness
from alsonet.catalogue.parts import Parts, discard_parts, opened_parts, parts_folder
from alsonet.catalogue.rows import (
    THUMBNAIL,
    add_scene,
    add_thumbnail,
    add_vectors,
    copy_scenes,
    picture_recipe,
    set_doubt,
    set_picture_recipe,
    stored_vectors,
)
from alsonet.catalogue.scanning import File, count_gone, list_files, path_of, place_file, scan
from alsonet.catalogue.versions import settle
from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import digest
from alsonet.common.progress import Progress
from alsonet.common.records import Record
from alsonet.common.workers import RuntimeSettings, WorkersStopped, run_on_workers, worker_count
from alsonet.data.folders import OnError, files_named
from alsonet.store.model_folder import CONFIG
from alsonet.video.files import Footage, read_footage
from alsonet.video.reading import Part, Streams

if TYPE_CHECKING:
    from accelerate import Accelerator

    from alsonet.catalogue.describing import Described, Describer

FILES_AT_ONCE, BATCH = 256, 16  # that are read together; that are written together
FILES_A_PROCESS = 16 * FILES_AT_ONCE  # in a round, after which the catalogue has them
LONGEST_WHOLE = 20.0  # seconds: a clip that is no longer is one scene, besides its shots


@dataclass
class Report:
    """What one run of indexing did."""

    new: int = 0  # files whose content was new
    known: int = 0  # files that were moved, copied or touched
    unchanged: int = 0
    absent: int = 0  # files that are gone, as far as the folders of this run go
    deleted: int = 0  # those of them that were deleted, and are not just on another disk
    captioned: int = 0  # scenes
    model: str = ""  # that writes the captions, if any does
    errors: list[InputError] = field(default_factory=list)


class Job(Record):
    catalogue: Path
    model: Path | None
    name: str  # of the model
    device: str | None


# A content, its files, and its scenes: as described, in a part, or None if they are known.
Entry = tuple[str, list[File], "list[Described] | Database | None"]


class Indexer:
    """It loads the model and the backbones only if there is work for them."""

    def __init__(self, database: Database, job: Job, on_error: OnError) -> None:
        model = job.model
        self._database, self._job, self._model = database, job, model
        self._on_error, self.report, self._is_part = on_error, Report(model=job.name), False
        hashes = file_hashes(files_named(model, CONFIG, "*.safetensors")) if model else {}
        self._model_hash, self._captioned_up_to = digest((), *hashes.values()), 0

    def run(
        self,
        folders: Sequence[Path],
        videos_only: bool,
        frame_folders: bool,
        runtime: RuntimeSettings | None,
    ) -> Report:
        report = self.report
        found = list_files(folders, videos_only, frame_folders, self._fail)
        files = scan(self._database, folders, found)
        report.unchanged = len(found) - len(files)
        update_details(self._database, found)
        ask = "select count(*) from scenes where not is_corrected and model != ?"
        stale = self._database.execute(ask, [self._model_hash]).fetchone()[0] if self._model else 0
        with Progress[None](label="captioning again", total=stale, unit="scene") as progress:
            while count := self._caption_some():
                progress.update(count)
        # Files are finished in bursts, so each is drawn: the first alone would mislead.
        self._progress = Progress[None](
            None, "indexing", len(files), unit="file", mininterval=0, miniters=1
        )
        with self._progress:
            at_once = FILES_A_PROCESS * (worker_count(runtime) if runtime else 1)
            for start in range(0, len(files), at_once):
                self._add_round(files[start : start + at_once], runtime)
        discard_parts(self._job.catalogue)
        self._add_missing_thumbnails()
        add_hubness(self._database)
        settle(self._database)  # only now, since a missing file may have turned up elsewhere
        report.absent, report.deleted = count_gone(self._database, folders)
        return report

    def fill_part(self, files: Sequence[File], catalogue: Database) -> None:
        """Of a file whose content `catalogue` knows, only that content is noted."""
        self._is_part = True
        with Progress[None](label="its share", total=len(files), unit="file") as self._progress:
            for start in range(0, len(files), FILES_AT_ONCE):
                self._add(files[start : start + FILES_AT_ONCE], Parts(), [catalogue])

    def _add_round(self, files: Sequence[File], runtime: RuntimeSettings | None) -> None:
        folder = parts_folder(self._job.catalogue) / self._model_hash
        with opened_parts(folder) as parts:
            lacking = [file for file in files if not parts.content(file)]
        if done := len(files) - len(lacking):
            print(f"indexing: resuming after {done} of {len(files)} files", file=sys.stderr)
        if runtime and lacking:
            share_out(self._job, folder, lacking, runtime)
        with opened_parts(folder) as parts:
            for start in range(0, len(files), FILES_AT_ONCE):
                self._add(files[start : start + FILES_AT_ONCE], parts)
        if runtime:
            discard_parts(self._job.catalogue)

    @cached_property
    def _describer(self) -> "Describer":
        from alsonet.catalogue.describing import Describer  # which is slow to import

        return Describer(self._model, picture_recipe(self._database), self._job.device)

    def _fail(self, error: InputError) -> None:
        self.report.errors.append(error)
        self._on_error(error)

    def _add(self, files: Iterable[File], parts: Parts, others: Sequence[Database] = ()) -> None:
        """Short clips are read side by side, and a film by itself."""
        copies: dict[str, list[File]] = {}
        for file in files:
            try:
                copies.setdefault(parts.content(file) or file.content(), []).append(file)
            except OSError as error:
                self._fail(InputError(f"{file.path}: {error.strerror}"))
        ask = "select 1 from files where content = ?"
        places = [self._database, *others]
        known = [each for each in copies if any(p.execute(ask, [each]).fetchone() for p in places)]
        self._write([(content, copies.pop(content), None) for content in known])
        self._take_from(parts, copies)
        batch: list[Entry] = []
        for content, scenes in self._described(copies):
            self._progress.update(len(copies[content]))
            if isinstance(scenes, InputError):
                self._fail(scenes)
                continue
            batch.append((content, copies[content], scenes))
            if len(batch) == BATCH or not scenes[0].is_whole:
                self._write(batch)
                batch = []
        self._write(batch)

    def _described(
        self, copies: Mapping[str, list[File]]
    ) -> Iterator[tuple[str, "list[Described] | InputError"]]:
        """In their order, so that the time that is left can be told from the time so far."""
        readable: dict[str, Footage] = {}
        for content, (file, *_) in copies.items():
            try:
                readable[content] = read_footage(file.path)
            except InputError as error:
                yield content, error
        for is_film, run in groupby(
            readable, lambda c: readable[c].timeline.duration > LONGEST_WHOLE
        ):
            contents = list(run)
            clips = [readable[content] for content in contents]
            found = (
                map(self._describer.of_film, clips) if is_film else self._describer.of_wholes(clips)
            )
            yield from zip(contents, found, strict=True)

    def _take_from(self, parts: Parts, copies: dict[str, list[File]]) -> None:
        """What is taken leaves `copies`."""
        ready = [(c, part) for c in copies if (part := parts.holder(c, self._database))]
        # The first scene decides the kind of a new catalogue's vectors.
        while ready and not picture_recipe(self._database):
            content, part = ready.pop(0)
            self._write([(content, copies.pop(content), part)])
            ready = [each for each in ready if parts.holder(each[0], self._database)]
        self._write([(content, copies.pop(content), part) for content, part in ready])

    def _write(self, batch: Sequence[Entry]) -> None:
        if not batch:
            return
        with changing(self._database):
            for content, files, scenes in batch:
                if isinstance(scenes, Database):
                    copied = copy_scenes(scenes, self._database, content)
                    self._count_captions(sum(bool(scene.model) for scene in copied))
                elif scenes:
                    self._add_scenes(content, files[0].path, scenes)
                for file in reversed(files):  # the last one placed is shown
                    place_file(self._database, file, content)
                    if not self._is_part:
                        set_details(self._database, file, content)
                self.report.new += scenes is not None
                self.report.known += len(files) - (scenes is not None)
        undescribed = (files for _, files, scenes in batch if not isinstance(scenes, list))
        self._progress.update(sum(map(len, undescribed)))
        while self._caption_some():
            pass

    def _add_scenes(self, content: str, path: Path, scenes: Sequence["Described"]) -> None:
        """A photo is kept even if it seems to show nothing, since that test can be wrong."""
        for described in scenes:
            (span, is_whole, vectors), why_empty = described, described.why_empty
            if span is None or not why_empty:
                recipes = self._describer.recipes
                scene = add_scene(self._database, content, span, is_whole, vectors, recipes)
                if why_empty:
                    self._database.execute("update scenes set model = null where id = ?", [scene])
        if all(scene.why_empty for scene in scenes):
            outcome = "left out" if scenes[0].span else "no caption"
            print(f"note: {path}: {outcome}, because {scenes[0].why_empty}", file=sys.stderr)

    def _add_missing_thumbnails(self) -> None:
        """Format 1 has none. Corrected photos and clips get theirs, to be known again."""
        lacking = """is_corrected and is_whole
        and not exists (select 1 from streams where scene = id and kind = ?)"""
        found = {
            s.id: path_of(self._database, s.content)
            for s in scenes_where(self._database, lacking, THUMBNAIL)
        }
        if paths := {scene: path for scene, (path, is_there) in found.items() if is_there}:
            from alsonet.catalogue.describing import thumbnails

            outcomes = Progress(
                thumbnails(list(paths.values())), "upgrading", len(paths), unit="file"
            )
            for scene, outcome in zip(paths, outcomes, strict=True):
                if not isinstance(outcome, InputError):
                    with changing(self._database):
                        add_thumbnail(self._database, scene, outcome[THUMBNAIL])

    def _caption_some(self) -> int:
        """The next scenes that neither this model nor a person has captioned. Says how many."""
        condition = "id > ? and not is_corrected and model != ? order by id limit ?"
        values = self._captioned_up_to, self._model_hash, 2 * BATCH
        if not self._model or not (scenes := scenes_where(self._database, condition, *values)):
            return 0
        self._captioned_up_to, captioner = scenes[-1].id, self._describer.captioner
        assert captioner is not None
        clips = self._streams(scenes)
        author = self._job.name, self._model_hash
        results = captioner.caption_features(list(clips.values()))
        with changing(self._database):
            self._count_captions(len(clips))
            self._database.executemany(
                "update scenes set caption = ?, expected_cider = ?, drafted_by = ?, model = ?"
                " where id = ? and not is_corrected",
                [
                    (result.caption, result.expected_cider, *author, scene)
                    for scene, result in zip(clips, results, strict=True)
                ],
            )
            for scene, result in zip(clips, results, strict=True):
                set_doubt(self._database, scene, result.is_doubtful)
        return len(scenes)

    def _count_captions(self, count: int) -> None:
        """And remember the model, for the next run."""
        self.report.captioned += count
        if self._model:
            self._database.execute("replace into settings values ('model', ?)", [str(self._model)])

    def _streams(self, scenes: Sequence[Scene]) -> dict[int, Streams]:
        """The model's. One that is not stored is computed, if the scene's file is there."""
        database, recipes = self._database, self._describer.recipes
        clips: dict[int, Streams] = {scene.id: {} for scene in scenes}
        for stream, recipe in recipes.items():
            lacking: dict[int, Path | Part] = {}
            for scene in scenes:
                if (vectors := stored_vectors(database, scene.id, stream, recipe)) is not None:
                    clips[scene.id][stream] = vectors
                elif (found := path_of(database, scene.content))[1]:
                    span = scene.start or 0, scene.end or 0
                    lacking[scene.id] = found[0] if scene.is_whole else Part(found[0], span)
            outcomes = self._describer.further(stream, list(lacking.values())) if lacking else ()
            for number, outcome in zip(lacking, outcomes, strict=True):
                if isinstance(outcome, InputError):
                    self._fail(outcome)
                else:
                    add_vectors(database, number, stream, recipe, outcome[stream])
                    clips[number] |= outcome
        return {scene: clip for scene, clip in clips.items() if len(clip) == len(recipes)}


class Work(Record):
    job: Job
    folder: Path  # of the parts
    files: list[tuple[str, str]]  # a path is quoted, since it need not be text


def share_out(job: Job, folder: Path, files: Sequence[File], runtime: RuntimeSettings) -> None:
    """Have the workers index `files` into parts."""
    by_size = sorted(files, key=lambda file: file.size)  # so that the shares are alike
    listed = [(quote(os.fsencode(file.path)), file.stamp) for file in by_size]
    work = Work(job=job, folder=folder, files=listed)
    folder.mkdir(parents=True, exist_ok=True)
    needs = [folder, files[0].path, files[-1].path, *filter(None, [job.model])]
    try:
        run_on_workers(_do_share, work, runtime, folder, needs)
    except WorkersStopped:
        print_warning("a process of the indexing stopped; one process does what is left")


def _do_share(work: Work, accelerator: "Accelerator") -> None:
    from alsonet.common.devices import announce

    rank, processes = accelerator.process_index, accelerator.num_processes
    if accelerator.is_main_process:
        announce(accelerator.device, processes, "the model's own")
    files = [
        File(Path(os.fsdecode(unquote_to_bytes(path))), stamp)
        for path, stamp in work.files[rank::processes]
    ]
    job = work.job.model_copy(update={"device": work.job.device or str(accelerator.device)})
    with (
        opened(job.catalogue) as catalogue,
        opened(work.folder / f"{rank}.sqlite", create=True) as part,
    ):
        if recipe := picture_recipe(catalogue):
            set_picture_recipe(part, recipe)
        # The first machine meets an unreadable file too, and names it once.
        Indexer(part, job, on_error=lambda _: None).fill_part(files, catalogue)

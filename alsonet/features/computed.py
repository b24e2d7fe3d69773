"""Streams computed from video, through a cache that outlives a killed run."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from alsonet.common.caching import file_hashes, versions
from alsonet.common.errors import InputError, print_warning
from alsonet.common.files import digest, write_buffered
from alsonet.common.progress import Progress
from alsonet.common.records import Record
from alsonet.common.workers import RuntimeSettings, WorkersStopped, is_shared, run_on_workers
from alsonet.features.backbones import embedding
from alsonet.features.backbones.embedding import Outcome
from alsonet.features.backbones.loading import load_backbone, pin_revision
from alsonet.store.recipes import Recipe
from alsonet.video.files import clip_hash
from alsonet.video.reading import Part

if TYPE_CHECKING:
    from accelerate import Accelerator

VERSION = 4  # raise it whenever a change to our code changes any stream's vectors

Files = dict[str, Path]  # by clip
Failures = dict[str, InputError]  # by clip
Video = TypeVar("Video", bound=Path | Part)
Compute = Callable[[Sequence[str], Sequence[Video]], Iterable[Outcome]]  # from streams and files


def compute_streams(
    recipes: Mapping[str, Recipe],
    videos: Mapping[str, Path | Part],
    cache: Path,
    runtime: RuntimeSettings | None = None,
    device: str | None = None,
) -> tuple[dict[str, Recipe], dict[str, Files], Failures]:
    """The recipes with the revision and arithmetic that were used, then as `cached_vectors`."""
    if not recipes:
        return {}, {}, {}
    pinned = {stream: pin_revision(recipe) for stream, recipe in recipes.items()}
    backbones = {s: load_backbone(s, recipe, device) for s, recipe in pinned.items()}
    used = {
        s: pinned[s].model_copy(update={"arithmetic": b.arithmetic}) for s, b in backbones.items()
    }

    def embed(streams: Sequence[str], paths: Sequence[Path | Part]) -> Iterable[Outcome]:
        return embedding.embed_videos({stream: backbones[stream] for stream in streams}, paths)

    return used, *cached_vectors(used, videos, cache, embed, runtime)


def cached_vectors(
    recipes: Mapping[str, Recipe],
    videos: Mapping[str, Video],
    cache: Path,
    compute: Compute[Video],
    runtime: RuntimeSettings | None = None,
) -> tuple[dict[str, Files], Failures]:
    """Each stream's `.npy` files in the cache, and the clips whose video cannot be read.

    A stream of a clip is computed once for each content of its file, and each recipe.
    """
    folders = {s: cache / _key(s, recipe) for s, recipe in recipes.items()}
    names, failures = {}, {}
    hashes = file_hashes(each.path if isinstance(each, Part) else each for each in videos.values())
    for clip, video in Progress(videos.items(), "checking files", unit="clip"):
        path, span = video if isinstance(video, Part) else (video, ())
        try:
            if path not in hashes:  # a folder of frames, or a file that now shows its fault
                hashes[path] = clip_hash(path)
            names[clip] = "_".join([hashes[path], *map(str, span)]) + ".npy"
        except OSError as error:
            failures[clip] = InputError(f"{path}: {error.strerror}")
    if runtime and (lacking := _unfinished(folders, names)):
        sources = {clip: videos[clip] for clips in lacking.values() for clip in clips}
        if done := len(names) - len(sources):
            print(f"extraction: resuming after {done} of {len(names)} clips", file=sys.stderr)
        share_out(Work(recipes=dict(recipes), videos=sources, cache=cache), runtime)
    for streams, clips in _unfinished(folders, names).items():
        outcomes = compute(streams, [videos[clip] for clip in clips])
        label = ", ".join(recipes[stream].source for stream in streams)
        progress = Progress(clips, label, unit="clip")
        for clip, outcome in zip(progress, outcomes, strict=True):
            if isinstance(outcome, InputError):
                failures[clip] = outcome
                del names[clip]
            else:
                for stream, vectors in outcome.items():
                    save_vectors(folders[stream] / names[clip], vectors)
    return {s: {clip: folders[s] / name for clip, name in names.items()} for s in folders}, failures


def _key(stream: str, recipe: Recipe) -> str:
    weights = Path(str(recipe.backbone))
    libraries = versions("av", "pillow", "torch", "transformers", "onnxruntime")
    made = recipe.model_dump_json()  # as other processes get it
    return digest(filter(Path.exists, [weights]), stream, made, libraries, str(VERSION))


def _unfinished(
    folders: Mapping[str, Path], names: Mapping[str, str]
) -> dict[tuple[str, ...], list[str]]:
    """The streams that clips lack -> those clips."""
    unfinished: dict[tuple[str, ...], list[str]] = {}
    for clip, name in names.items():
        if lacking := tuple(s for s, folder in folders.items() if not _is_whole(folder / name)):
            unfinished.setdefault(lacking, []).append(clip)
    return unfinished


def _is_whole(file: Path) -> bool:
    """A power cut can leave a file short."""
    with suppress(OSError, ValueError, EOFError):
        return isinstance(np.load(file), np.ndarray)
    return False


def save_vectors(path: Path, vectors: np.ndarray) -> None:
    write_buffered(path, lambda file: np.save(file, vectors))


class Work(Record):
    """What the cache lacks."""

    recipes: dict[str, Recipe]
    videos: Mapping[str, Path | Part]
    cache: Path


def share_out(work: Work, runtime: RuntimeSettings) -> None:
    """Workers only fill the cache. The caller then computes whatever is still missing, so a worker
    that is killed costs time and nothing else."""
    from alsonet.common.devices import announce  # torch is slow to import

    if not is_shared(runtime):
        announce(precision=_arithmetic(work.recipes))
        return
    work.cache.mkdir(parents=True, exist_ok=True)
    first = _file_of(next(iter(work.videos.values())))
    try:
        run_on_workers(_do_share, work, runtime, work.cache, [work.cache, first])
    except WorkersStopped:
        print_warning("a process of the extraction stopped; one process does what is left")


def _do_share(work: Work, accelerator: "Accelerator") -> None:
    from alsonet.common.devices import announce

    rank, processes = accelerator.process_index, accelerator.num_processes
    if accelerator.is_main_process:
        announce(accelerator.device, processes, _arithmetic(work.recipes))
    files = set(list(dict.fromkeys(map(_file_of, work.videos.values())))[rank::processes])
    mine = {clip: video for clip, video in work.videos.items() if _file_of(video) in files}
    with suppress(InputError):  # the caller meets it too, and says it once
        compute_streams(work.recipes, mine, work.cache, device=str(accelerator.device))


def _file_of(video: Path | Part) -> Path:
    return video.path if isinstance(video, Part) else video


def _arithmetic(recipes: Mapping[str, Recipe]) -> str:
    return ", ".join(f"{stream} in {r.arithmetic or 'float32'}" for stream, r in recipes.items())

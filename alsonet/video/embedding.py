"""Run backbones over many videos: reading overlaps with them, and batches span clips."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.threads import thread_count
from alsonet.store.features import FEATURE_TYPE
from alsonet.video.backbone import Backbone
from alsonet.video.files import Footage, read_footage
from alsonet.video.reading import Rows, Span, read_clips

BATCH_ROWS = 16
CLIPS_AHEAD = 6  # a batch of clips of three rows
MAX_DECODER_THREADS = 8  # each holds frames of its own

Outcome = Rows | InputError
Source = TypeVar("Source")


def embed_videos(backbones: Mapping[str, Backbone], paths: Sequence[Path]) -> Iterator[Outcome]:
    """Each video's features, or the reason that it has none, in the order given."""
    return _embed(backbones, read_videos(backbones, paths))


def embed_spans(
    backbones: Mapping[str, Backbone], footage: Footage, spans: Sequence[Span]
) -> Iterator[Outcome]:
    """The features of consecutive spans of one video."""
    with closing(read_clips(backbones, footage, spans, decoder_threads())) as clips:
        yield from _embed(backbones, _read_ahead(lambda _: next(clips), spans, readers=1))


def read_videos(
    backbones: Mapping[str, Backbone], paths: Sequence[Path]
) -> Generator[Outcome, None, None]:
    """Each video's inputs. Several are read side by side, and a lone one gets all the threads."""
    readers = max(1, min(thread_count(), CLIPS_AHEAD, len(paths)))
    threads = decoder_threads(readers)

    def read(path: Path) -> Outcome:
        try:
            (inputs,) = read_clips(backbones, read_footage(path), threads=threads)
        except InputError as error:
            return error
        return inputs

    return _read_ahead(read, paths, readers)


def decoder_threads(readers: int = 1) -> int:
    return min(MAX_DECODER_THREADS, max(1, thread_count() // readers))


def _in_batches(clips: Iterable[Outcome]) -> Iterator[list[Outcome]]:
    """Until the stream with the fewest rows fills a batch, or that with the most fills several."""
    batch: list[Outcome] = []
    fewest = most = 0
    for clip in clips:
        batch.append(clip)
        rows = [1] if isinstance(clip, InputError) else list(map(len, clip.values()))
        fewest, most = fewest + min(rows), most + max(rows)
        if fewest >= BATCH_ROWS or most >= 4 * BATCH_ROWS:
            yield batch
            batch, fewest, most = [], 0, 0
    if batch:
        yield batch


def embed_together(backbone: Backbone, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each clip's features, from its inputs."""
    rows = [row for clip in clips for row in clip]
    features: deque[np.ndarray] = deque()
    calls = max(1, len(rows) // BATCH_ROWS)  # of equal size, so that none is of a row or two
    for call in range(calls if rows else 0):
        batch = rows[call * len(rows) // calls : (call + 1) * len(rows) // calls]
        # Some processors keep each video's aspect ratio, and unlike shapes cannot share a batch.
        for group in [batch] if len({row.shape for row in batch}) == 1 else [[r] for r in batch]:
            features.extend(backbone.embed(np.stack(group)).astype(FEATURE_TYPE))
    return [np.stack([features.popleft() for _ in clip]) for clip in clips]


def _read_ahead(
    read: Callable[[Source], Outcome], sources: Iterable[Source], readers: int
) -> Generator[Outcome, None, None]:
    pool = ThreadPoolExecutor(readers)
    try:
        ahead: deque[Future[Outcome]] = deque()
        for source in sources:
            ahead.append(pool.submit(read, source))
            if len(ahead) > CLIPS_AHEAD:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
        pool.shutdown(cancel_futures=True)


def _embed(
    backbones: Mapping[str, Backbone], clips: Generator[Outcome, None, None]
) -> Iterator[Outcome]:
    """The next batch is under way while the caller decodes or saves this one."""
    batches = (_embed_batch(backbones, batch) for batch in _in_batches(clips))
    with closing(clips), ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(next, batches, None)
        while batch := upcoming.result():
            upcoming = pool.submit(next, batches, None)
            yield from batch


def _embed_batch(backbones: Mapping[str, Backbone], clips: list[Outcome]) -> list[Outcome]:
    readable = [clip for clip in clips if not isinstance(clip, InputError)]
    features = {
        stream: iter(embed_together(backbone, [clip[stream] for clip in readable]))
        for stream, backbone in backbones.items()
    }
    return [
        clip if isinstance(clip, InputError) else {s: next(rows) for s, rows in features.items()}
        for clip in clips
    ]

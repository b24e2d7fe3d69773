"""Run backbones over many videos: reading overlaps with them, and batches span clips."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import compress, count, groupby, pairwise, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.threads import thread_count
from alsonet.features.backbones.frame_skipping import FrameSkipper
from alsonet.store.features import FEATURE_TYPE
from alsonet.video.files import Footage, read_footage
from alsonet.video.reading import Backbone, Frames, Part, Span, Streams, read_clips, read_frames
from alsonet.video.seeking import decoder_threads

BATCH_VECTORS = 16
CLIPS_AHEAD = 6  # a batch of clips of three vectors

Outcome = Streams | InputError
Source = Path | Footage | Frames | Part
Item = TypeVar("Item")


def embed_videos(backbones: Mapping[str, Backbone], paths: Sequence[Source]) -> Iterator[Outcome]:
    """Each video's features, or the reason that it has none, in the order given."""
    for video, run in groupby(paths, lambda each: each.path if isinstance(each, Part) else None):
        sources = list(run)
        if video is None:
            wholes = [each for each in sources if not isinstance(each, Part)]
            yield from _embed(backbones, read_videos(backbones, wholes))
        else:
            yield from _embed_parts(backbones, [each for each in sources if isinstance(each, Part)])


def _embed_parts(backbones: Mapping[str, Backbone], parts: Sequence[Part]) -> Iterator[Outcome]:
    """Parts of one video, which is read once. One that lies outside it fails alone."""
    done = 0
    try:
        footage = read_footage(parts[0].path)
        spans = [footage.timeline.place(part.span) for part in parts]
        with closing(embed_spans(backbones, footage, list(filter(None, spans)))) as outcomes:
            for part, span in zip(parts, spans, strict=True):
                yield next(outcomes) if span else footage.outside(part.span)
                done += 1
    except InputError as error:
        yield from [error] * (len(parts) - done)


def embed_spans(
    backbones: Mapping[str, Backbone], footage: Footage, spans: Sequence[Span]
) -> Generator[Outcome, None, None]:
    """The features of spans of one video, which are in order."""
    return embed_in_turn(backbones, read_clips(backbones, footage, spans, decoder_threads()))


def embed_in_turn(
    backbones: Mapping[str, Backbone], clips: Generator[Streams, None, None]
) -> Generator[Outcome, None, None]:
    """From the inputs of clips that one reader gives, which gets a thread of its own."""
    with closing(clips), closing(_read_ahead(lambda _: next(clips, {}), count(), 1)) as ahead:
        yield from _embed(backbones, (clip for clip in takewhile(bool, ahead)))


def read_videos(
    backbones: Mapping[str, Backbone], paths: Sequence[Path | Footage | Frames]
) -> Generator[Outcome, None, None]:
    """Each video's inputs. Several are read side by side, and a lone one gets all the threads."""
    readers = max(1, min(thread_count(), CLIPS_AHEAD, len(paths)))
    threads = decoder_threads(readers)

    def read(path: Path | Footage | Frames) -> Outcome:
        try:
            if isinstance(path, Frames):
                return read_frames(backbones, path)
            footage = path if isinstance(path, Footage) else read_footage(path)
            (inputs,) = read_clips(backbones, footage, threads=threads)
        except InputError as error:
            return error
        return inputs

    return _read_ahead(read, paths, readers)


def _in_batches(clips: Iterable[Outcome]) -> Iterator[list[Outcome]]:
    """Enough clips that the shortest stream fills one batch, or the longest fills four."""
    batch: list[Outcome] = []
    fewest = most = 0
    for clip in clips:
        batch.append(clip)
        sizes = [1] if isinstance(clip, InputError) else list(map(len, clip.values()))
        fewest, most = fewest + min(sizes), most + max(sizes)
        if fewest >= BATCH_VECTORS or most >= 4 * BATCH_VECTORS:
            yield batch
            batch, fewest, most = [], 0, 0
    if batch:
        yield batch


def embed_together(backbone: Backbone, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each clip's features, from its inputs."""
    embed_all = partial(_embed_all, backbone)
    return (
        backbone.features(clips, embed_all)
        if isinstance(backbone, FrameSkipper)
        else embed_all(clips)
    )


def _embed_all(backbone: Backbone, clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    """An input that repeats the last is not embedded again."""
    is_new = [np.array([True, *(not np.array_equal(*pair) for pair in pairwise(c))]) for c in clips]
    inputs = [each for clip, new in zip(clips, is_new, strict=True) for each in compress(clip, new)]
    features: deque[np.ndarray] = deque()
    calls = max(1, len(inputs) // BATCH_VECTORS)  # of equal size, so that none is tiny
    for call in range(calls if inputs else 0):
        batch = inputs[call * len(inputs) // calls : (call + 1) * len(inputs) // calls]
        # Some processors keep each video's aspect ratio, and unlike shapes cannot share a batch.
        for group in [batch] if len({each.shape for each in batch}) == 1 else [[r] for r in batch]:
            features.extend(backbone.embed(np.stack(group)).astype(FEATURE_TYPE))
    distinct = (np.stack([features.popleft() for _ in range(new.sum())]) for new in is_new)
    return [vectors[new.cumsum() - 1] for vectors, new in zip(distinct, is_new, strict=True)]


def _read_ahead(
    read: Callable[[Item], Outcome], sources: Iterable[Item], readers: int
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
) -> Generator[Outcome, None, None]:
    """From each clip's inputs. The next batch is under way while the caller uses this one."""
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
        clip
        if isinstance(clip, InputError)
        else {s: next(vectors) for s, vectors in features.items()}
        for clip in clips
    ]

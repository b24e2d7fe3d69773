"""`alsonet bench --videos`: clips a second from files, and where the time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tqdm import tqdm

from alsonet.captioning.captioner import Captioner
from alsonet.common.errors import InputError
from alsonet.common.threads import thread_count
from alsonet.evaluation.timing import peak_memory_mb
from alsonet.store.streams import Precision
from alsonet.video.backbone import Backbone
from alsonet.video.embedding import CLIPS_AHEAD, embed_together, read_videos


def time_captioning(
    videos: Sequence[Path], model: str, device: str | None, precision: Precision | None, rounds: int
) -> dict[str, object]:
    """The rate is of the path that users take, in which the parts overlap.

    The shares come from one more pass, in which the parts take turns.
    """
    start = time.perf_counter()
    captioner = Captioner(model, device=device, precision=precision)
    backbones = captioner.load_backbones()
    loading = time.perf_counter() - start
    seconds = median(_whole_path(captioner, videos) for _ in range(rounds))
    peak = peak_memory_mb()
    parts = _parts(captioner, backbones, videos)
    return {
        "clips": len(videos),
        "clips_per_s": round(len(videos) / seconds, 2),
        "loading_s": round(loading, 2),
        "shares": {part: round(spent / sum(parts.values()), 3) for part, spent in parts.items()},
        "arithmetic": {s: each.arithmetic for s, each in backbones.items() if each.arithmetic},
        "peak_memory_mb": peak,
        "threads": thread_count(),
    }


def _whole_path(captioner: Captioner, videos: Sequence[Path]) -> float:
    start = time.perf_counter()
    outcomes = captioner.caption_each(videos)
    for outcome in tqdm(outcomes, "timing", len(videos), leave=False, unit="clip", disable=None):
        if isinstance(outcome, InputError):
            raise outcome
    return time.perf_counter() - start


def _parts(
    captioner: Captioner, backbones: Mapping[str, Backbone], videos: Sequence[Path]
) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def timed(part: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[part] += time.perf_counter() - start

    for first in tqdm(range(0, len(videos), CLIPS_AHEAD), "parts", leave=False, disable=None):
        with timed("reading"):
            outcomes = list(read_videos(backbones, videos[first : first + CLIPS_AHEAD]))
        clips = [clip for clip in outcomes if not isinstance(clip, InputError)]
        features = {}
        for stream, backbone in backbones.items():
            with timed(stream):
                features[stream] = embed_together(backbone, [clip[stream] for clip in clips])
        with timed("decoding"):
            for vectors in zip(*features.values(), strict=True):
                captioner.caption_features(dict(zip(features, vectors, strict=True)))
    return seconds

"""`alsonet bench --videos`: clips a second from files, and where the time goes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from alsonet.backbones.embedding import CLIPS_AHEAD, embed_together, read_videos
from alsonet.bench.timing import peak_memory_mb, timed
from alsonet.captioning.captioner import Captioner
from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.common.threads import thread_count
from alsonet.store.streams import Precision
from alsonet.video.backbone import Backbone


def time_captioning(
    videos: Sequence[Path], model: str, device: str | None, precision: Precision | None, rounds: int
) -> dict[str, object]:
    """The rate is of the path that users take, in which the parts overlap.

    The shares come from one more pass, in which the parts take turns.
    """
    captioner, loading = timed(partial(Captioner, model, device=device, precision=precision))
    backbones, loading_backbones = timed(captioner.load_backbones)
    seconds = median(timed(partial(_whole_path, captioner, videos))[1] for _ in range(rounds))
    peak = peak_memory_mb()
    parts = _parts(captioner, backbones, videos)
    return {
        "clips": len(videos),
        "clips_per_s": round(len(videos) / seconds, 2),
        "loading_s": round(loading + loading_backbones, 2),
        "shares": {part: round(spent / sum(parts.values()), 3) for part, spent in parts.items()},
        "arithmetic": {s: each.arithmetic for s, each in backbones.items() if each.arithmetic},
        "peak_memory_mb": peak,
        "threads": thread_count(),
    }


def _whole_path(captioner: Captioner, videos: Sequence[Path]) -> None:
    for outcome in Progress(captioner.caption_each(videos), "timing", len(videos), unit="clip"):
        if isinstance(outcome, InputError):
            raise outcome


def _parts(
    captioner: Captioner, backbones: Mapping[str, Backbone], videos: Sequence[Path]
) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)

    def part(name: str, call: Callable[..., Any], *arguments: object) -> Any:
        result, spent = timed(partial(call, *arguments))
        seconds[name] += spent
        return result

    for first in Progress(range(0, len(videos), CLIPS_AHEAD), "parts", unit="batch"):
        clips = part("reading", list, read_videos(backbones, videos[first : first + CLIPS_AHEAD]))
        features = {
            stream: part(stream, embed_together, backbone, [clip[stream] for clip in clips])
            for stream, backbone in backbones.items()
        }
        for vectors in zip(*features.values(), strict=True):
            part("decoding", captioner.caption_features, dict(zip(features, vectors, strict=True)))
    return seconds

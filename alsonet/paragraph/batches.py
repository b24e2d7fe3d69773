"""Videos as tensors. Events are listed video by video, and none is padding."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from alsonet.model.packing import to_device
from alsonet.paragraph.corpus import AGENTS, ENVIRONMENT_STREAMS, SCENE_WORDS, EventText, VideoText
from alsonet.paragraph.settings import ParagraphNetworkSettings
from alsonet.store.corpus import BOS, EOS, PAD
from alsonet.store.features import Features


@dataclass(frozen=True)
class Events:
    counts: Sequence[int]  # of each video's events
    snippets: dict[str, Tensor]  # stream -> [snippets in use, ...]
    agents_present: Tensor  # [snippets in use, most agents]
    slots: Tensor  # [events, video slots - 2]: each one's snippet, or -1
    text: Tensor  # [events, text slots]: <bos>, words, <eos> and padding


def event_snippets(event: EventText, snippets: int, most: int) -> np.ndarray:
    """Those that the event overlaps: two at least, and thinned evenly to `most`."""
    first = min(math.floor(event.start * snippets + 1e-6), snippets - 2)
    count = max(2, math.ceil(event.end * snippets - 1e-6) - first)
    kept = min(count, most)
    return first + (2 * np.arange(kept) + 1) * count // (2 * kept)


def gather_events(
    videos: Mapping[str, VideoText],
    features: Features,
    settings: ParagraphNetworkSettings,
    device: torch.device,
) -> Events:
    counts = [len(video.events) for video in videos.values()]
    slots = np.full((sum(counts), settings.video_slots - 2), -1)
    text = np.full((sum(counts), settings.text_slots), PAD)
    snippet_count = next(iter(features.recipes.values())).rows
    vectors: dict[str, list[np.ndarray]] = {}
    event_number = used = 0
    for name, video in videos.items():
        chosen = [event_snippets(event, snippet_count, slots.shape[1]) for event in video.events]
        needed = np.unique(np.concatenate(chosen))
        for event, snippets in zip(video.events, chosen, strict=True):
            slots[event_number, : len(snippets)] = used + np.searchsorted(needed, snippets)
            tokens = [BOS, *event.tokens[: settings.text_slots - 2], EOS]
            text[event_number, : len(tokens)] = tokens
            event_number += 1
        used += len(needed)
        for stream in (s for s in (*ENVIRONMENT_STREAMS, SCENE_WORDS) if s in features.streams):
            vectors.setdefault(stream, []).append(features.vectors(stream, name)[needed])
        if AGENTS in features.streams:
            people = features.vectors(AGENTS, name)
            vectors.setdefault(AGENTS, []).extend(people[people[:, 0] == n, 1:] for n in needed)

    arrays = {stream: np.concatenate(parts) for stream, parts in vectors.items()}
    sizes = np.array(list(map(len, vectors.get(AGENTS, []))), int)
    present = np.arange(sizes.max(initial=1)) < sizes[:, None]
    if AGENTS in arrays:
        padded = np.zeros((*present.shape, arrays[AGENTS].shape[1]), arrays[AGENTS].dtype)
        padded[present] = arrays[AGENTS]
        arrays[AGENTS] = padded
    tensors = {stream: to_device(array, device) for stream, array in arrays.items()}
    return Events(
        counts=counts,
        snippets={s: t.long() if s == SCENE_WORDS else t.float() for s, t in tensors.items()},
        agents_present=to_device(present, device),
        slots=to_device(slots, device),
        text=to_device(text, device),
    )

"""The decoding that chooses a training's epoch.

It is kept apart from `decoding/`, with settings of its own, so that no change there retrains a
model. It writes what `beam` and `npd` write at their default settings.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from alsonet.model.beam import beam_search
from alsonet.model.network import Network
from alsonet.model.packing import to_device
from alsonet.store.features import Features
from alsonet.store.vocabulary import BOS, FIRST_WORD, MASK, PAD, VIS, Vocabulary

BATCH_CLIPS = 32
BEAM_SIZE, LENGTHS = 5, 6


@torch.inference_mode()
def caption_clips(
    network: Network,
    clips: Sequence[str],
    teacher: Network | None,
    features: Features,
    vocabulary: Vocabulary,
) -> list[str]:
    """Without a teacher, the network is one."""
    captions = []
    for start in range(0, len(clips), BATCH_CLIPS):
        batch = features.take(
            clips[start : start + BATCH_CLIPS], network.architecture.network.frames
        )
        streams = {name: to_device(each, network.device).float() for name, each in batch.items()}
        if teacher is None:
            tokens, _ = beam_search(network, streams, BEAM_SIZE, alpha=1)
        else:
            tokens = _fill_and_rescore(network, teacher, streams)
        captions += [" ".join(vocabulary.decode(each)) for each in tokens.tolist()]
    return captions


def _fill_and_rescore(
    network: Network, teacher: Network, streams: Mapping[str, Tensor]
) -> np.ndarray:
    """A template at each likely length, filled in one pass. The teacher helps to choose one."""
    encoding, shortest = network.encode(streams), network.architecture.min_length
    assert encoding.length_logits is not None
    logits = encoding.length_logits.cpu().numpy()[:, shortest - 1 :]
    lengths = np.argsort(-logits, kind="stable")[:, :LENGTHS] + shortest
    inside = np.arange(lengths.max()) < lengths[..., None]  # [clips, lengths, positions]
    tokens, scores = np.where(inside, VIS, PAD), np.zeros(inside.shape, np.float32)

    for blank in (VIS, MASK):
        if (places := tokens == blank).any():
            log_probs = network.log_probs(encoding.memory, tokens, places)
            best, words = log_probs[:, FIRST_WORD:].max(-1)
            is_gap = (log_probs[:, MASK] > best) & (blank == VIS)
            tokens[places] = torch.where(is_gap, MASK, words + FIRST_WORD).cpu().numpy()
            scores[places] = best.cpu().numpy()

    earlier = np.concatenate([np.full_like(tokens[..., :1], BOS), tokens[..., :-1]], axis=-1)
    memory = teacher.encode(streams).memory
    log_probs = teacher.log_probs(memory, np.where(inside, earlier, PAD), inside)
    written = to_device(tokens[inside], teacher.device)[:, None]
    scores[inside] += log_probs.gather(1, written)[:, 0].cpu().numpy()
    return np.asarray(tokens[np.arange(len(tokens)), (scores.sum(-1) / lengths).argmax(-1)])

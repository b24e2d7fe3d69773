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
from alsonet.model.parallel import best_candidates, fill, likeliest_lengths, write_template
from alsonet.model.passes import Passes
from alsonet.store.features import Features
from alsonet.store.vocabulary import Vocabulary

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
            tokens = _npd(network, teacher, streams)
        captions += [" ".join(vocabulary.decode(each)) for each in tokens.tolist()]
    return captions


def _npd(network: Network, teacher: Network, streams: Mapping[str, Tensor]) -> np.ndarray:
    passes, architecture = Passes.of(network, teacher), network.architecture
    inputs = [streams[name] for name in architecture.input_widths]
    *memory, length_logits = passes.encode(*inputs)
    lengths = likeliest_lengths(length_logits, LENGTHS, architecture.min_length)
    draft, _ = write_template(passes, memory, lengths)
    fill(passes, memory, draft.tokens, draft)
    return np.asarray(draft.tokens[best_candidates(passes, inputs, draft, alpha=1)])

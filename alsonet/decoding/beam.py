"""The teacher's beam search, with a key-value cache."""

from collections.abc import Mapping

import numpy as np
import torch

from alsonet.model.decoder import Memory
from alsonet.model.network import Network
from alsonet.model.packing import to_device
from alsonet.store.corpus import BOS, EOS, FIRST_WORD


@torch.inference_mode()
def beam_search(
    teacher: Network, features: Mapping[str, np.ndarray], beam_size: int, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's best caption and its words' log-probabilities, both [clips, max length].

    A clip leaves the batch once `beam_size` captions have ended.
    """
    memory, device = teacher.encode(teacher.on_device(features)).memory, teacher.device
    clip_count, width = memory.summary.shape
    max_length = teacher.architecture.max_length
    beams = min(beam_size, teacher.architecture.vocabulary_size - FIRST_WORD)
    shape = (clip_count, max_length)
    best_tokens, best_log_probs = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    best_scores, ended = np.full(clip_count, -np.inf), np.zeros(clip_count, np.int64)

    clips = np.arange(clip_count)  # those still searching
    tokens = np.full((clip_count, 1, 1), BOS)  # [clips, beams, 1 + words so far]
    totals = np.zeros((clip_count, 1, 1), np.float32)  # the running log-probability after each
    cache = memory.summary.new_zeros(clip_count, teacher.architecture.network.layers, 0, 2 * width)
    for length in range(max_length + 1):
        states, cache = teacher.decoder.step(memory, to_device(tokens[..., -1], device), cache)
        log_probs = teacher.decoder.to_logits(states).log_softmax(-1).unflatten(0, (len(clips), -1))
        log_probs += to_device(totals[..., -1:], device)
        top = log_probs[..., FIRST_WORD:].flatten(1).topk(beams)
        top_totals, stop_totals = top.values.cpu().numpy(), log_probs[..., EOS].cpu().numpy()

        # A caption ends where its <eos> would hold a place in the beam, and at the longest length.
        stops = (stop_totals > top_totals[:, -1:]) | (length == max_length)
        for slot, beam in zip(*np.nonzero(stops & (length > 0)), strict=True):
            clip, score = clips[slot], stop_totals[slot, beam] / (length + 1) ** alpha
            ended[clip] += 1
            if score > best_scores[clip]:
                best_scores[clip] = score
                best_tokens[clip, :length] = tokens[slot, beam, 1:]
                best_log_probs[clip, :length] = np.diff(totals[slot, beam])

        going = np.flatnonzero(ended[clips] < beams)
        if len(going) == 0:
            break
        real_words = log_probs.shape[-1] - FIRST_WORD
        parents, words = np.divmod(top.indices.cpu().numpy()[going], real_words)
        cache = cache[to_device((going[:, None] * tokens.shape[1] + parents).ravel(), device)]
        tokens = np.dstack([tokens[going[:, None], parents], words + FIRST_WORD])
        totals = np.dstack([totals[going[:, None], parents], top_totals[going]])
        if len(going) < len(clips):
            memory = Memory(*(part[torch.from_numpy(going)] for part in memory))
            clips = clips[going]
    return best_tokens, best_log_probs

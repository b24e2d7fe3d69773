"""Training batches. Every random choice is made for the whole batch, from (seed, epoch, step)."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from alsonet.common.errors import InputError
from alsonet.model.packing import Packed, group_by_owner, pack, to_device
from alsonet.store.corpus import BOS, EOS, MASK, PAD, VIS, Corpus
from alsonet.store.features import Features
from alsonet.training.distributed import Share
from alsonet.training.settings import Job

SMALLEST_BATCH = 8


@dataclass(frozen=True)
class Batch:
    """One process's share of a batch. The template pass and the masked pass are packed as one."""

    share: Share
    features: dict[str, Tensor]  # [captions, K, feature width]
    packed: Packed[Tensor]
    targets: Tensor  # [queries]
    in_template: Tensor  # [queries]: of Eq. 12, not of Eq. 10
    length_histograms: Tensor  # [captions, max length]
    verb_labels: Tensor  # [captions, verbs]
    visual_queries: Tensor  # [visual words]: the template's queries that have a word as target
    visual_positions: Tensor  # [visual words]
    visual_slots: Tensor  # [captions, most visual words]
    has_visual: Tensor  # [captions]
    negatives: Tensor  # [whole batch, whole batch]: other clips, where both have a visual word
    raised_verbs: Tensor  # [captions, verbs]: those that were chosen, and so count as certain


class TrainingSet:
    """The training captions as arrays, beside the features."""

    def __init__(self, corpus: Corpus, features: Features, job: Job) -> None:
        self.features, self.job = features, job
        self.clip_names = list(corpus.train)
        clips = list(corpus.train.values())
        self.caption_counts = np.array([len(clip.captions) for clip in clips])
        self.clip_of_caption = np.repeat(np.arange(len(clips)), self.caption_counts)

        captions = list(chain.from_iterable(clip.captions for clip in clips))
        inside = np.arange(corpus.max_length) < np.array(list(map(len, captions)))[:, None]
        self.tokens = np.full(inside.shape, PAD, np.int32)
        self.tokens[inside] = np.fromiter(chain.from_iterable(captions), np.int32)
        self.is_visual = _indicators([p for clip in clips for p in clip.visual], corpus.max_length)
        self.verb_labels = _indicators([clip.verbs for clip in clips], len(corpus.verbs))
        counts = np.array([clip.length_counts for clip in clips], np.float32)
        self.length_histograms = counts / counts.sum(-1, keepdims=True)

    def epoch_plan(self, epoch: int, processes: int = 1) -> list[np.ndarray]:
        """The caption numbers of each step, in as many passes as make a long enough epoch."""
        rng = np.random.default_rng([self.job.seed, epoch])
        steps: list[np.ndarray] = []
        while len(steps) < self.job.train.min_epoch_steps:
            steps += self._one_pass(rng, processes)
        return steps

    def _one_pass(self, rng: np.random.Generator, processes: int) -> list[np.ndarray]:
        """A tiny last batch joins the one before it."""
        settings = self.job.train
        chosen = np.lexsort([rng.random(len(self.tokens)), self.clip_of_caption])
        if settings.captions_per_clip is not None:
            starts = np.cumsum(self.caption_counts) - self.caption_counts
            rank_in_clip = np.arange(len(chosen)) - starts[self.clip_of_caption]
            chosen = chosen[rank_in_clip < settings.captions_per_clip]
        if min(len(chosen), settings.batch_size) < max(2, processes):
            raise InputError(
                f"a batch of {min(len(chosen), settings.batch_size)} captions is too small"
                f" for {processes} process(es); add training captions or raise train.batch_size"
            )
        smallest = min(max(SMALLEST_BATCH, processes), settings.batch_size)
        cuts = range(settings.batch_size, len(chosen) - smallest + 1, settings.batch_size)
        return np.split(rng.permutation(chosen), list(cuts))

    def batch(
        self, captions: np.ndarray, epoch: int, step: int, share: Share, device: torch.device
    ) -> Batch:
        rng = np.random.default_rng([self.job.seed, epoch, step + 1])
        clips, mine = self.clip_of_caption[captions], share.part
        names = [self.clip_names[clip] for clip in clips]
        features = self.features.take(names, self.job.network.frames, rng)
        tokens, is_visual = self.tokens[captions].astype(np.int64), self.is_visual[captions]
        has_visual = is_visual.any(-1)
        negatives = (clips[:, None] != clips) & has_visual[:, None] & has_visual

        if self.job.autoregressive:
            inputs, targets = next_word_task(tokens[mine])
            is_visual = np.zeros_like(is_visual)
        else:
            masked = draw_masks(tokens, self.job, rng)
            inputs, targets = parallel_tasks(tokens[mine], is_visual[mine], masked[mine])
        wanted = targets != PAD
        in_template = (inputs == VIS)[wanted]
        visual_captions, visual_positions = np.nonzero(is_visual[mine])
        visual_slots, _ = group_by_owner(visual_captions, len(inputs), padding=len(visual_captions))
        arrays = {
            "targets": targets[wanted],
            "in_template": in_template,
            "length_histograms": self.length_histograms[clips[mine]],
            "verb_labels": self.verb_labels[clips[mine]].astype(np.float32),
            "visual_queries": np.flatnonzero(in_template & (targets[wanted] != MASK)),
            "visual_positions": visual_positions,
            "visual_slots": visual_slots,
            "has_visual": has_visual[mine],
            "negatives": negatives,
            "raised_verbs": np.zeros_like(self.verb_labels[clips[mine]]),
        }
        return Batch(
            share=share,
            features={
                n: to_device(vectors[mine], device).float() for n, vectors in features.items()
            },
            packed=pack(inputs, wanted, self.job.network.layers, device, self.job.autoregressive),
            **{name: to_device(array, device) for name, array in arrays.items()},
        )


def draw_masks(tokens: np.ndarray, job: Job, rng: np.random.Generator) -> np.ndarray:
    """Hide a uniformly drawn share of each caption, and one word at least."""
    inside = tokens != PAD
    ratios = rng.uniform(job.train.min_mask_ratio, job.train.max_mask_ratio, len(tokens))
    counts = np.maximum(1, np.round(ratios * inside.sum(-1)))
    ranks = np.where(inside, rng.random(tokens.shape), np.inf).argsort(-1).argsort(-1)
    return np.asarray(ranks < counts[:, None])


def parallel_tasks(
    tokens: np.ndarray, is_visual: np.ndarray, masked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and targets [captions, 2, positions]: the template (Eq. 11) and the cloze (Eq. 9)."""
    inside = tokens != PAD
    inputs = [np.where(inside, VIS, PAD), np.where(masked, MASK, tokens)]
    targets = [np.where(inside & ~is_visual, MASK, tokens), np.where(masked, tokens, PAD)]
    return np.stack(inputs, axis=1), np.stack(targets, axis=1)


def next_word_task(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The teacher's inputs and targets, [captions, 1, positions + 1]."""
    inputs = np.pad(tokens, [(0, 0), (1, 0)], constant_values=BOS)
    targets = np.pad(tokens, [(0, 0), (0, 1)], constant_values=PAD)
    targets[np.arange(len(tokens)), (tokens != PAD).sum(-1)] = EOS
    return inputs[:, None], targets[:, None]


def _indicators(members: list[list[int]], size: int) -> np.ndarray:
    table = np.zeros((len(members), size), bool)
    owners = np.repeat(np.arange(len(members)), list(map(len, members)))
    table[owners, np.fromiter(chain.from_iterable(members), np.int64)] = True
    return table

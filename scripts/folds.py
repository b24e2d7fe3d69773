"""Compare the features of datasets that hold the same clips, without their test clips.

Usage: python -m scripts.folds retrieval|network FOLDS BASELINE OTHER...

The training and validation clips are split into folds by source video, and each fold is captioned
from the others. `retrieval` picks a training caption by ridge regression. `network` trains
`alsonet-plus` with the baseline's settings, and keeps its last epoch.
"""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.consensus.neighbours import Neighbours
from alsonet.datasets.clip import Clip
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.settings import Columns
from alsonet.decoding.generator import Generator
from alsonet.decoding.settings import DecodeSettings
from alsonet.evaluation.cider import cider_by_clip
from alsonet.evaluation.intervals import RESAMPLES
from alsonet.experiments.params import PARAMS, SWEEP_PREFIX, TEACHER, Params
from alsonet.model.cpu import tune_cpu
from alsonet.model.network import Network
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.text.corpus import build_corpus
from alsonet.text.settings import CorpusSettings
from alsonet.text.tokens import tokenise
from alsonet.training.launch import start_accelerator
from alsonet.training.settings import Job, RuntimeSettings
from alsonet.training.trainer import Trainer
from stages.common import Paths, read_yaml, run

NEAREST_CLIPS = 20  # whose captions `retrieval` chooses among
SPAN = re.compile(r"_\d+_\d+$")  # MSVD names a clip after its video and its span


def main(judge: str = "", folds: str = "", *datasets: str) -> None:
    if judge not in ("retrieval", "network") or not folds.isdigit() or len(datasets) < 2:
        raise InputError(str(__doc__).splitlines()[2])
    tune_cpu()
    paths, params = Paths(datasets[0]), Params.parse(read_yaml(), PARAMS)
    jobs = [
        Job.load(paths.settings(f"models/{n}"))
        for n in (TEACHER, f"{SWEEP_PREFIX}{params.lambda2}")
    ]
    decode = DecodeSettings.load(paths.settings("decode"))
    stores = {name: Features.load(Paths(name).features) for name in datasets}
    clips = [
        clip
        for clip in read_annotations(paths.data, Columns.load(paths.settings("columns"))).clips
        if clip.split != "test" and all(clip.name in each.clip_numbers for each in stores.values())
    ]
    captions: dict[str, dict[str, str]] = {name: {} for name in datasets}
    for fold in tqdm(split_by_source(clips, int(folds)), "folds"):
        corpus = build_corpus(fold, CorpusSettings.load(paths.settings("corpus")))
        for name, features in stores.items():
            neighbours = Neighbours.fit(corpus, features, jobs[0].network.frames)
            if judge == "retrieval":
                found = retrieve(corpus, features, neighbours, jobs[0].network.frames)
            else:
                teacher, network = train(jobs, corpus, features)
                generator = Generator(network, teacher, corpus.vocabulary, decode, None, neighbours)
                found = [
                    each.text for each in generator.generate_stored(features, list(corpus.val))
                ]
            captions[name] |= zip(corpus.val, found, strict=True)
    report(clips, captions)


def split_by_source(clips: Sequence[Clip], count: int) -> list[list[Clip]]:
    """For each fold, all the clips: its own as `val`, and the others as `train`."""
    sources = sorted({SPAN.sub("", clip.name) for clip in clips})
    fold_of = {source: number % count for number, source in enumerate(sources)}
    return [
        [
            replace(c, split="val" if fold_of[SPAN.sub("", c.name)] == fold else "train")
            for c in clips
        ]
        for fold in range(count)
    ]


def retrieve(corpus: Corpus, features: Features, neighbours: Neighbours, frames: int) -> list[str]:
    batch, train_clips = features.take(list(corpus.val), frames), list(corpus.train.values())
    streams = [torch.from_numpy(batch[stream]).float() for stream in sorted(features.widths)]
    found = []
    for weights in neighbours.clip_weights(streams):
        nearest = np.argsort(-weights)[:NEAREST_CLIPS]
        options = [caption for clip in nearest for caption in train_clips[clip].captions]
        tokens = np.array([[*each, *[0] * (corpus.max_length - len(each))] for each in options])
        best = options[neighbours.table.agreement(tokens, weights).argmax()]
        found.append(" ".join(corpus.vocabulary.decode(best)))
    return found


def train(jobs: Sequence[Job], corpus: Corpus, features: Features) -> list[Network]:
    """The teacher, then the model that starts from it."""
    networks: list[Network] = []
    for job in jobs:
        trainer = Trainer(job, corpus, features, start_accelerator(RuntimeSettings()), *networks)
        for epoch in range(trainer.epochs):
            deque(trainer.run_epoch(epoch), maxlen=0)
        networks.append(trainer.network.eval())
    return networks


def report(clips: Sequence[Clip], captions: Mapping[str, Mapping[str, str]]) -> None:
    """Each dataset's CIDEr, and its paired difference from the first with a 95% interval."""
    references = [[" ".join(tokenise(text)) for text in clip.captions] for clip in clips]
    scores = {
        name: cider_by_clip([found[clip.name] for clip in clips], references)
        for name, found in captions.items()
    }
    draws = np.random.default_rng(0).integers(len(clips), size=(RESAMPLES, len(clips)))
    for name, own in scores.items():
        gains = own - next(iter(scores.values()))
        low, high = np.percentile(gains[draws].mean(1), [2.5, 97.5])
        print(f"{name}: CIDEr {own.mean():.1f}, {gains.mean():+.1f} [{low:+.1f}, {high:+.1f}]")


if __name__ == "__main__":
    run(main)

"""Measure what the check of words rests on, from a dataset's training clips.

Usage: python -m studies.grounding DATASET [MODEL]

Without MODEL, it writes the mean of their frames to alsonet/extraction/frame_centre.json. With a
general model, it prints the weights of `RULES` in alsonet/consensus/grounding.py.
"""

import json
from pathlib import Path

import numpy as np
import torch

from alsonet.backbones.loading import load_backbone
from alsonet.captioning.hub import find_model
from alsonet.common.files import write_text
from alsonet.common.thinning import evenly_spaced
from alsonet.consensus.grounding import RULES
from alsonet.consensus.whole_model import WholeModel
from alsonet.experiments.stage_files import Paths, run
from alsonet.extraction.stand_ins import CENTRE_FILE, blur_vector
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features

CLIPS, SENTENCES, BY_PICTURE = (
    700,
    40,
    6,
)  # the words of so many sentences are tried, and so many more


def write_centre(corpus: Corpus, features: Features) -> None:
    frames = features.take(list(corpus.train), 3)["appearance"]
    blur = blur_vector(load_backbone("appearance", features.recipes["appearance"]))
    vectors = {"blur": blur, "centre": frames.mean((0, 1), np.float64)}
    rounded = {name: vector.astype(float).round(4).tolist() for name, vector in vectors.items()}
    write_text(CENTRE_FILE, json.dumps(rounded) + "\n")


def fit_rules(corpus: Corpus, features: Features, model: Path) -> None:
    book, clips = WholeModel.load(model).phrasebook, evenly_spaced(list(corpus.train), CLIPS)
    assert book is not None and book.grounding is not None
    grounding = book.grounding
    frames = torch.from_numpy(features.take(clips, 3)["appearance"]).float()
    evidence = grounding.evidence(frames, book.clip_weights([frames]), book.neighbours.table)
    words, tried, right = grounding.words.numpy(), [], []
    for clip, own, (agreement, among) in zip(clips, evidence, book.judges([frames]), strict=True):
        said = {w for c in corpus.train[clip].captions for w in corpus.vocabulary.decode(c)}
        right.append(np.isin(words, book.vocabulary.encode(said)))
        plain = type(agreement)(agreement.table, agreement.clip_weights)
        tried.append(np.isin(words, book.recall(plain, SENTENCES, among)))
        tried[-1][np.argsort(-own[:, 0])[:BY_PICTURE]] = True
    for kind in ("noun", "verb"):
        chosen = np.array(tried) & (grounding.rules == torch.tensor(RULES[kind])).all(1).numpy()
        print(kind, logistic_regression(evidence[chosen], np.array(right)[chosen]).round(2))


def logistic_regression(inputs: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The bias and the weights, by Newton's method."""
    x = np.column_stack([np.ones(len(inputs)), inputs])
    weights = np.zeros(x.shape[1])
    for _ in range(12):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve(x.T * (p * (1 - p)) @ x, x.T @ (truths - p))
    return weights


def main(dataset: str, model: str = "") -> None:
    paths = Paths(dataset)
    corpus, features = Corpus.load(paths.corpus), Features.load(paths.features)
    if model:
        fit_rules(corpus, features, find_model(model))
    else:
        write_centre(corpus, features)


if __name__ == "__main__":
    run(main)

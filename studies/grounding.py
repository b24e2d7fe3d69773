"""Measure what the check of words rests on, from training clips.

Usage: python -m studies.grounding centre STILLS VIDEOS
       python -m studies.grounding rules STILLS MODEL

STILLS is a dataset of varied frames that were saved as small JPEG files, and VIDEOS one of videos.
The first writes alsonet/features/frame_centre.json. The second prints, for a general model, the
weights of `RULES` in alsonet/plus/grounding.py.
"""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image

from alsonet.captioning.loaded_model import find_model
from alsonet.common.files import write_text
from alsonet.data.annotations import read_annotations
from alsonet.data.name_matching import dataset_sources
from alsonet.data.sampling import evenly_spaced
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.text_features import CENTRE_FILE, blur_vector
from alsonet.pipeline.paths import Paths, run
from alsonet.plus.grounding import RULES
from alsonet.plus.model import PlusModel
from alsonet.store.corpus import Corpus
from alsonet.store.features import Features
from alsonet.video.frames import even_frames

STILL_SIZE, STILL_QUALITY = (320, 240), 75
CLIPS = 700
SENTENCES, BY_PICTURE = 40, 6  # the words of so many sentences are tried, and so many more


def write_centre(corpus: Corpus, features: Features, videos: Path) -> None:
    """The stills' mean, less what being saved so does to the frames of videos."""
    backbone = load_backbone("appearance", features.recipes["appearance"])
    clips = [clip for clip in read_annotations(videos).clips if clip.split == "train"]
    paths, shifts = dataset_sources(videos, clips), []
    for path in (paths[clip.name] for clip in clips if clip.name in paths):
        (frame,) = even_frames(path, 1)
        frame.resize(STILL_SIZE).save(still := io.BytesIO(), "JPEG", quality=STILL_QUALITY)
        inputs = [backbone.prepare(each) for each in (Image.open(still).convert("RGB"), frame)]
        shifts.append(np.subtract(*backbone.embed(np.stack(inputs))))
    artefacts = np.mean(shifts, 0)
    mean = features.take(list(corpus.train), 3)["appearance"].mean((0, 1), np.float64)
    vectors = {"blur": blur_vector(backbone), "centre": mean - artefacts, "artefacts": artefacts}
    rounded = {name: vector.astype(float).round(4).tolist() for name, vector in vectors.items()}
    write_text(CENTRE_FILE, json.dumps(rounded) + "\n")


def fit_rules(corpus: Corpus, features: Features, model: Path) -> None:
    book, clips = PlusModel.load(model).phrasebook, evenly_spaced(list(corpus.train), CLIPS)
    assert book is not None and book.grounding is not None
    grounding = book.grounding
    frames = features.take(clips, 3)["appearance"].astype(np.float32)
    evidence = grounding.evidence(frames, book.clip_weights([frames]), book.neighbours.table)
    words, tried, right = grounding.words, [], []
    for clip, own, (agreement, among) in zip(clips, evidence, book.judges([frames]), strict=True):
        said = {w for c in corpus.train[clip].captions for w in corpus.vocabulary.decode(c)}
        right.append(np.isin(words, book.vocabulary.encode(said)))
        plain = type(agreement)(agreement.table, agreement.clip_weights)
        tried.append(np.isin(words, book.recall(plain, SENTENCES, among)))
        tried[-1][np.argsort(-own[:, 0])[:BY_PICTURE]] = True
    for kind in ("noun", "verb"):
        chosen = np.array(tried) & (grounding.rules == np.array(RULES[kind], np.float32)).all(1)
        print(kind, logistic_regression(evidence[chosen], np.array(right)[chosen]).round(2))


def logistic_regression(inputs: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The bias and the weights, by Newton's method."""
    x = np.column_stack([np.ones(len(inputs)), inputs])
    weights = np.zeros(x.shape[1])
    for _ in range(12):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve(x.T * (p * (1 - p)) @ x, x.T @ (truths - p))
    return weights


def main(what: str, stills: str, other: str) -> None:
    corpus, features = Corpus.load(Paths(stills).corpus), Features.load(Paths(stills).features)
    if what == "centre":
        write_centre(corpus, features, Paths(other).data)
    else:
        fit_rules(corpus, features, find_model(other))


if __name__ == "__main__":
    run(main)

"""Compare the features of datasets that hold the same clips, without their test clips.

Usage: python -m studies.folds retrieval|text FOLDS BASELINE OTHER...

The training and validation clips are split into folds by source video. Each fold's captions are
picked from the others' by ridge regression, which is far quicker and steadier than a network.
With `text`, they are picked through the text tower from the phrasebook of BASELINE.
The scores are added to metrics/BASELINE/folds.json.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from alsonet.common.errors import InputError
from alsonet.common.threads import tune_cpu
from alsonet.common.vectors import unit_vectors
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Clip
from alsonet.data.columns import Columns
from alsonet.data.tokens import tokenise
from alsonet.evaluation.intervals import RESAMPLES
from alsonet.pipeline.paths import Paths, run
from alsonet.plus.clip_weights import SHARPNESS, TextMatch
from alsonet.plus.neighbours import RIDGE
from alsonet.plus.ngrams import NGramTable, padded
from alsonet.plus.texts import Texts
from alsonet.store.features import Features
from studies.recorded import add_rows

SPAN = re.compile(r"_\d+_\d+$")  # MSVD names a clip after its video and its span
# One retrieved caption from one split is too noisy to tell 2 CIDEr, so these are averaged.
SPLITS, RETRIEVED = 10, 5
CANDIDATES_A_CLIP, MAX_WORDS, FRAMES = 6, 20, 8

Stores = Mapping[str, Features]  # by dataset
Scores = dict[str, np.ndarray]  # by dataset, each clip's


def main(judge: str = "", folds: str = "", *datasets: str) -> None:
    if judge not in ("retrieval", "text") or not folds.isdigit() or len(datasets) < 2:
        raise InputError(str(__doc__).splitlines()[2])
    if missing := [name for name in datasets if not Paths(name).features.exists()]:
        raise InputError(f"{missing[0]}: has no features yet; run `dvc repro extract@{missing[0]}`")
    tune_cpu()
    paths = Paths(datasets[0])
    stores = {name: Features.load(Paths(name).features) for name in datasets}
    clips = [
        clip
        for clip in read_annotations(paths.data, Columns.load(paths.settings("columns"))).clips
        if clip.split != "test" and all(clip.name in each.clip_numbers for each in stores.values())
    ]
    if judge == "text":
        scores = by_text(clips, stores, int(folds), Texts.load(paths.texts))
    else:
        scores = by_retrieval(clips, stores, int(folds))
    rows = {name: compared(own, scores[datasets[0]]) for name, own in scores.items()}
    add_rows(paths.metrics / "folds.json", {f"{judge}-{name}": row for name, row in rows.items()})
    for name, row in rows.items():
        print("{}: CIDEr {:.1f}, {:+.1f} [{:+.1f}, {:+.1f}]".format(name, *row.values()))


def compared(own: np.ndarray, baseline: np.ndarray) -> dict[str, float]:
    """The mean score, and its gain with a 95% interval over the clips."""
    gains = own - baseline
    draws = np.random.default_rng(0).integers(len(own), size=(RESAMPLES, len(own)))
    values = own.mean(), gains.mean(), *np.percentile(gains[draws].mean(1), [2.5, 97.5])
    names = "cider", "cider_diff", "cider_diff_low", "cider_diff_high"
    return {name: round(float(value), 2) for name, value in zip(names, values, strict=True)}


def held_out(clips: Sequence[Clip], folds: int, seed: int = 0) -> np.ndarray:
    """[folds, clips]: whether the fold holds the clip. A source video's clips stay together."""
    sources = np.unique([SPAN.sub("", clip.name) for clip in clips], return_inverse=True)[1]
    fold_of = np.random.default_rng(seed).permutation(sources.max() + 1)[sources] % folds
    return np.asarray(fold_of == np.arange(folds)[:, None])


def by_retrieval(clips: Sequence[Clip], stores: Stores, folds: int) -> Scores:
    captions = [clip.captions for clip in clips]
    (ciders,), owners = _candidates(captions)
    scores = {name: np.zeros(len(clips)) for name in stores}
    for name, features in stores.items():
        taken = features.take([clip.name for clip in clips], FRAMES)
        means = [taken[stream].astype(np.float32).mean(1) for stream in features.widths]
        for own in np.concatenate([held_out(clips, folds, seed) for seed in range(SPLITS)]):
            x = unit_vectors(np.hstack([unit_vectors(each - each[~own].mean(0)) for each in means]))
            ridge = x[~own] @ x[~own].T + RIDGE * np.eye((~own).sum())
            weights = np.linalg.solve(ridge, x[~own] @ x[own].T).T
            weights += (1 - weights.sum(1, keepdims=True)) / weights.shape[1]
            allowed = ciders[~own[owners]]
            best = np.argsort(-weights @ allowed[:, ~own].T, axis=1)[:, :RETRIEVED]
            scores[name][own] += np.take_along_axis(allowed[:, own].T, best, 1).mean(1) / SPLITS
    return scores


def by_text(clips: Sequence[Clip], stores: Stores, folds: int, texts: Texts) -> Scores:
    """No caption of a fold's source videos is a candidate for it."""
    own_texts = texts.clips[: texts.own_clips]
    sources = [SPAN.sub("", clip.name) for clip in own_texts]
    (agreements, ciders), owners = _candidates(
        [clip.captions for clip in own_texts], [clip.captions for clip in clips]
    )
    vectors, scores = texts.vectors[: texts.own_clips].astype(np.float32), {}
    for name, features in stores.items():
        count, scores[name] = features.recipes["appearance"].rows, np.zeros(len(clips))
        frames = features.take([c.name for c in clips], count)["appearance"].astype(np.float32)
        for own in np.concatenate([held_out(clips, folds, seed) for seed in range(SPLITS)]):
            kept = ~np.isin(sources, [SPAN.sub("", clip.name) for clip in compress(clips, own)])
            centre = frames[~own].mean((0, 1))
            match = TextMatch.fit(centre, vectors[kept], SHARPNESS, 0)
            expected = match.clip_weights(frames[own]) @ agreements[kept[owners]][:, kept].T
            best, earned = (
                np.argsort(-expected, axis=1)[:, :RETRIEVED],
                ciders[kept[owners]][:, own],
            )
            scores[name][own] += np.take_along_axis(earned.T, best, 1).mean(1) / SPLITS
    return scores


def _candidates(*groups: Sequence[Sequence[str]]) -> tuple[list[np.ndarray], np.ndarray]:
    """The most agreed captions of each clip of the first group.

    Gives their CIDEr against every clip of each group, and their own clip.
    """
    numbers: dict[str, int] = {}

    def tokens_and_owners(clips: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        captions = [
            (owner, [numbers.setdefault(word, len(numbers) + 1) for word in words[:MAX_WORDS]])
            for owner, texts in enumerate(clips)
            for words in filter(None, map(tokenise, texts))
        ]
        return padded([w for _, w in captions], MAX_WORDS), np.array([o for o, _ in captions])

    encoded = list(map(tokens_and_owners, groups))
    tables, (tokens, owners), best = [NGramTable.of(*each) for each in encoded], encoded[0], []
    for owner, weights in enumerate(np.eye(len(groups[0]))):
        own = np.unique(tokens[owners == owner], axis=0)
        best.append(own[np.argsort(-tables[0].agreement(own, weights))[:CANDIDATES_A_CLIP]])
    ciders = [table.by_clip(np.concatenate(best)) for table in tables]
    return ciders, np.repeat(np.arange(len(best)), list(map(len, best)))


if __name__ == "__main__":
    run(main)

"""Measure search on a dataset's stored features, with each clip's first reference as the query.

It prints what the validation clips say of the weights, and writes metrics/DATASET/search.json.

Usage: python -m studies.search DATASET MODEL
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alsonet.captioning.captioner import Captioner
from alsonet.catalogue.database import changing, opened
from alsonet.catalogue.rows import PICTURE, add_scene
from alsonet.catalogue.search_scores import ScoreParts, score_parts
from alsonet.catalogue.search_vectors import SearchVectors, direction
from alsonet.common.files import write_json
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import Clip
from alsonet.data.tokens import tokenise
from alsonet.features.backbones.text_tower import TextTower
from alsonet.pipeline.paths import Paths, run
from alsonet.store.features import Features

WEIGHTS = (0, 0.005, 0.01, 0.02, 0.04)


def search_all(
    paths: Paths, captioner: Captioner, clips: Sequence[Clip], queries: Sequence[str]
) -> ScoreParts:
    """In a catalogue of `clips`. Each part is [queries, clips]."""
    features, recipes = Features.load(paths.features), captioner.recipes
    streams = [{s: features.vectors(s, clip.name) for s in recipes} for clip in clips]
    tower = TextTower.of(recipes[PICTURE])
    assert tower is not None
    vectors = tower.embed([" ".join(tokenise(query)) for query in queries], paths.cache)
    with tempfile.TemporaryDirectory() as name, opened(Path(name, "all"), create=True) as database:
        with changing(database):
            for clip, result in zip(streams, captioner.caption_features(streams), strict=True):
                scene = add_scene(database, "", None, True, clip, recipes)
                database.execute(
                    "update scenes set caption = ? where id = ?", [result.caption, scene]
                )
        stored = SearchVectors.load(database)
        found = [
            score_parts(database, stored, q, direction(v[None]))
            for q, v in zip(queries, vectors, strict=True)
        ]
    return ScoreParts(*map(np.stack, zip(*found, strict=True)))


def recalls(scores: np.ndarray) -> dict[str, float]:
    """Query n is of clip n. Ties are broken at random."""
    scores = scores + 1e-7 * np.random.default_rng(0).random(scores.shape)
    ranks = (scores > np.diag(scores)[:, None]).sum(1)
    return {f"recall_at_{n}": round(100 * float((ranks < n).mean()), 1) for n in (1, 5, 10)}


def main(dataset: str, model: str) -> None:
    paths, captioner = Paths(dataset), Captioner(model)
    features = Features.load(paths.features)
    usable = [c for c in read_annotations(paths.data).clips if c.name in features.clip_numbers]
    for split in ("val", "test"):
        clips = [clip for clip in usable if clip.split == split]
        found = search_all(paths, captioner, clips, [clip.captions[0] for clip in clips])
        for weight in WEIGHTS if split == "val" else ():
            print(f"val, weight {weight}:", recalls(found.scores(weight)))
    ways = {"both": found.scores(), "vectors": found.cosines, "words": found.words}
    results = {"model": model, "clips": len(clips)} | {w: recalls(s) for w, s in ways.items()}
    write_json(Path("metrics", dataset, "search.json"), results)
    print(results)


if __name__ == "__main__":
    run(main)

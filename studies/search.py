"""Choose the weights of a search, and measure it on a public benchmark.

Usage: python -m studies.search weights DATASET
       python -m studies.search benchmark CATALOGUE QUERIES

The first uses the stored features of the training and validation clips, and the general model.
The second takes a sheet with the columns `video_id` and `sentence`, and writes metrics/search.json.
"""

import csv
import tempfile
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from alsonet.captioning.captioner import Captioner
from alsonet.catalogue.catalogue import Catalogue
from alsonet.catalogue.database import Database, changing, opened
from alsonet.catalogue.describing import ONE_SHOT
from alsonet.catalogue.hubness import add_hubness
from alsonet.catalogue.rows import PICTURE, add_scene
from alsonet.catalogue.search_scores import Weights, score_parts
from alsonet.catalogue.search_vectors import direction
from alsonet.catalogue.searching import Loaded
from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.common.vectors import unit_vectors
from alsonet.data.annotations import read_annotations
from alsonet.data.tokens import tokenise
from alsonet.features.backbones.text_tower import TextTower
from alsonet.pipeline.paths import Paths, run
from alsonet.store.features import Features

CLIPS, QUERIES_A_CLIP = 1000, 3
TRIED = {
    "hubness": (0, 0.5, 0.75, 1),
    "context": (0, 0.25, 0.5, 0.75),
    "models_words": (0, 0.01, 0.02),
}


def weights(dataset: str) -> None:
    """Clips of several shots come first, since the others say nothing of context."""
    paths, captioner = Paths(dataset), Captioner()
    features = Features.load(paths.features)
    clips = read_annotations(paths.data).clips
    clips = [c for c in clips if c.name in features.clip_numbers and c.split != "test"]
    scenes = {clip.name: _scenes(features.vectors(PICTURE, clip.name)) for clip in clips}
    clips = sorted(clips, key=lambda clip: -len(scenes[clip.name]))[:CLIPS]
    queries = [(n, text) for n, clip in enumerate(clips) for text in clip.captions[:QUERIES_A_CLIP]]
    tower = TextTower.of(captioner.recipes[PICTURE])
    assert tower is not None
    units = tower.embed([" ".join(tokenise(text)) for _, text in queries], paths.cache)
    tried = [dict(zip(TRIED, values, strict=True)) for values in product(*TRIED.values())]
    ranks: list[list[int]] = [[] for _ in tried]
    with tempfile.TemporaryDirectory() as name, opened(Path(name, "all"), create=True) as database:
        _fill(database, captioner, [scenes[clip.name] for clip in clips])
        vectors, details = (loaded := Loaded(database)).vectors, loaded.details
        firsts = np.unique(vectors.contents, return_index=True)[1]
        for (clip, text), unit in zip(Progress(queries, "searching"), units, strict=True):
            parts = score_parts(database, vectors, details, text, direction(unit[None]).copy)
            for own, each in zip(ranks, tried, strict=True):
                best = np.maximum.reduceat(parts.scores(vectors, Weights(**each)), firsts)
                own.append(int((best > best[clip]).sum()))
    for own, each in zip(ranks, tried, strict=True):
        print(each, recalls(own))


def _scenes(vectors: np.ndarray) -> list[np.ndarray]:
    """The whole clip; and if its frames differ, each as a shot."""
    units = unit_vectors(vectors)
    shots = np.unique(vectors, axis=0) if (units @ units.T).min() < ONE_SHOT else vectors[:0]
    return [vectors, *(shot[None] for shot in shots)]


def _fill(database: Database, captioner: Captioner, clips: Sequence[list[np.ndarray]]) -> None:
    scenes = [(str(n), {PICTURE: each}) for n, clip in enumerate(clips) for each in clip]
    results = captioner.caption_features([streams for _, streams in scenes])
    with changing(database):
        for (content, streams), result in zip(scenes, results, strict=True):
            scene = add_scene(database, content, None, True, streams, captioner.recipes)
            database.execute("update scenes set caption = ? where id = ?", [result.caption, scene])
    add_hubness(database)


def benchmark(catalogue: str, sheet: str) -> None:
    """A video's rank is its first place in the list that a user sees."""
    with Path(sheet).open(encoding="utf-8", newline="") as file:
        queries = list(csv.DictReader(file))
    stored, ranks = Catalogue(catalogue), []
    for query in Progress(queries, "searching"):
        names = [Path(hit.video).stem for hit in stored.search(query["sentence"])]
        ranks.append([*names, query["video_id"]].index(query["video_id"]))
    results = {"queries": len(queries), "scenes": len(stored)} | recalls(ranks)
    write_json(Path("metrics/search.json"), results)
    print(results)


def recalls(ranks: Iterable[int]) -> dict[str, float]:
    found = np.array(list(ranks))
    return {f"recall_at_{n}": round(100 * float((found < n).mean()), 1) for n in (1, 5, 10)}


def main(job: str, *arguments: str) -> None:
    weights(*arguments) if job == "weights" else benchmark(*arguments)


if __name__ == "__main__":
    run(main)

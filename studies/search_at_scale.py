"""Time a search of a large catalogue, whose scenes are noisy copies of a real one's.

Usage: python -m studies.search_at_scale CATALOGUE SCENES
"""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from alsonet.catalogue.catalogue import Catalogue
from alsonet.catalogue.database import changing, opened
from alsonet.catalogue.search_vectors import SearchVectors, packed
from alsonet.evaluation.timing import median_seconds
from alsonet.pipeline.paths import run

QUERIES = ("a dog on a beach", "a man is playing a guitar", "cooking")
COPY = """insert into scenes (content, start, end, is_whole, caption, drafted_by, model)
select content, start, end, is_whole, caption, drafted_by, model from scenes where id = ?"""


def main(source: str, scenes: str) -> None:
    import resource  # which Windows lacks

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory(dir=".") as name:
        path = Path(shutil.copy(source, name))
        with opened(path) as database, changing(database):
            real = SearchVectors.load(database)
            for number in rng.integers(len(real.scenes), size=int(scenes) - len(real.scenes)):
                scene = database.execute(COPY, [int(real.scenes[number])]).lastrowid
                vector = real.records["bytes"][number]
                noisy = packed(vector + rng.standard_normal((1, len(vector)), np.float32))
                database.execute("insert into glances values (?, ?)", [scene, noisy])
        seconds = []
        for query in QUERIES:
            command = [sys.executable, "-m", "alsonet", "search", "--catalogue", str(path), query]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"the command: {median(seconds):.2f} s, and {peak:.0f} MB")
        search = Catalogue(path).search
        (warm,) = median_seconds({"": [partial(search, query) for query in QUERIES]}, 3).values()
        print(f"in Python: {1000 * np.median(warm):.0f} ms")


if __name__ == "__main__":
    run(main)

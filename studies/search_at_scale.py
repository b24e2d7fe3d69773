"""Time searches of a large catalogue, whose files are noisy copies of a real one's scenes.

Usage: python -m studies.search_at_scale CATALOGUE SCENES
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from alsonet.catalogue.catalogue import Catalogue
from alsonet.catalogue.database import changing, opened
from alsonet.catalogue.hubness import add_hubness
from alsonet.catalogue.search_vectors import SearchVectors, packed
from alsonet.common.files import digest
from alsonet.evaluation.timing import median_seconds
from alsonet.pipeline.paths import run

QUERIES = ("a dog on a beach", "a man is playing a guitar", "cooking")
FILTERS: tuple[dict[str, Any], ...] = ({}, {"since": "2001"}, {"since": "2020", "until": "2020"})
FIRST_DAY, YEARS = 946_684_800, 25 * 365 * 86_400  # from 2000 on
COPY = """insert into scenes (content, start, end, is_whole, caption, drafted_by, model)
select ?, start, end, is_whole, caption, drafted_by, model from scenes where id = ?"""


def fill(path: Path, scenes: int) -> None:
    rng = np.random.default_rng(0)
    with opened(path, write=True) as database:
        with changing(database):
            real = SearchVectors.load(database)
            for new, old in enumerate(
                rng.integers(len(real.scenes), size=scenes - len(real.scenes))
            ):
                content, vector = digest((), str(new)), real.records["bytes"][old]
                scene = database.execute(COPY, [content, int(real.scenes[old])]).lastrowid
                noisy = packed(vector + 9 * rng.standard_normal((1, len(vector)), np.float32))
                database.execute("insert into glances values (?, ?)", [scene, noisy])
                words = f"archive album {new // 100} img {new}"
                file = os.fsencode(path.parent.joinpath(*words.split())), content
                database.execute("insert into files values (?, ?, '', 0, 0, -1)", file)
                details = *file, scene, FIRST_DAY + int(rng.integers(YEARS)), words
                database.execute("insert into details values (null, ?, ?, ?, ?, ?, 2, '')", details)
        add_hubness(database)


def main(source: str, scenes: str) -> None:
    import resource  # which Windows lacks

    with tempfile.TemporaryDirectory(dir=".") as name:
        fill(path := Path(shutil.copy(source, name)), int(scenes))
        command = [sys.executable, "-m", "alsonet", "search", "--catalogue", str(path)]
        search = Catalogue(path).search
        for filters in FILTERS:
            options, seconds = [f"--{key}={value}" for key, value in filters.items()], []
            for query in QUERIES:
                start = time.perf_counter()
                subprocess.run([*command, *options, query], check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            calls = {"": [partial(search, query, **filters) for query in QUERIES]}
            (warm,) = median_seconds(calls, 3).values()
            print(f"{options}: {median(seconds):.2f} s; in Python {1000 * np.median(warm):.0f} ms")
        print(f"the command: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    run(main)

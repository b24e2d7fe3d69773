"""Join a dataset's training videos in pairs, and count the changes of scene that are found.

Usage: python -m studies.transitions DATASET
"""

from itertools import cycle

import numpy as np

from alsonet.common.progress import Progress
from alsonet.data.annotations import read_annotations
from alsonet.data.name_matching import dataset_sources
from alsonet.pipeline.paths import Paths, run
from alsonet.video.files import read_footage
from alsonet.video.scenes import LOOKS_A_SECOND, changes_of_scene, thumbnails

SHOT = 45  # looks
LENGTHS = (5, 10, 20)  # of a transition, in looks


def dissolve(first: np.ndarray, second: np.ndarray, length: int) -> tuple[np.ndarray, float]:
    """The film, and the look at which its scene changes."""
    share = (np.arange(length) + 0.5)[:, None, None, None] / length
    mixed = first[-length:] * (1 - share) + second[:length] * share
    return np.concatenate([first[:-length], mixed, second[length:]]), SHOT - length / 2


def dip(first: np.ndarray, second: np.ndarray, length: int) -> tuple[np.ndarray, float]:
    light = np.minimum(1, abs(np.arange(2 * SHOT) - SHOT + 0.5) / (length / 2))
    return np.concatenate([first, second]) * light[:, None, None, None], SHOT


def main(dataset: str) -> None:
    data = Paths(dataset).data
    clips = [clip for clip in read_annotations(data).clips if clip.split == "train"]
    videos = dataset_sources(data, clips)
    paths = [videos[name] for clip in clips for name in clip.names if name in videos]
    shots = []
    for footage in map(read_footage, Progress(paths, "reading", unit="video")):
        if footage.timeline.duration * LOOKS_A_SECOND >= SHOT:
            times = footage.timeline.start + np.arange(SHOT) / LOOKS_A_SECOND
            shots.append(np.stack(list(thumbnails(footage, times))))
    whole = [shot for shot in shots if not changes_of_scene(shot, LOOKS_A_SECOND)]
    print(f"{len(shots) - len(whole)} of {len(shots)} clips are split by themselves")
    for join in (dissolve, dip):
        found = once = 0
        for first, second, length in zip(whole, np.roll(whole, 37, axis=0), cycle(LENGTHS)):
            film, middle = join(first, second, length)
            changes = changes_of_scene(film.astype(np.uint8), LOOKS_A_SECOND)
            found += (is_found := any(abs(each - middle) <= length / 2 for each in changes))
            once += is_found and len(changes) == 1
        print(f"{join.__name__}: {found} of {len(whole)} are found, {once} with no other change")


if __name__ == "__main__":
    run(main)

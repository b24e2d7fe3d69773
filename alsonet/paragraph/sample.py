"""The generated `sample-paragraphs`: videos whose sentences depend on earlier events."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np

from alsonet.common.files import write_json
from alsonet.common.progress import Progress
from alsonet.data.sample import (
    FRAME_RATE,
    FRAMES,
    VERBS,
    Scene,
    draw_frames,
    draw_scene,
    generating,
    write_video,
)
from alsonet.paragraph.settings import ParagraphSampleSettings

ACTIONS = ("rise", "fall", "grow", "shrink")
EVENT_SECONDS = FRAMES / FRAME_RATE


def generate_paragraph_sample(folder: Path, settings: ParagraphSampleSettings) -> None:
    """In ActivityNet's layout, so that it takes the same path as real data."""
    splits = ["train"] * settings.train_videos + ["val"] * settings.val_videos
    splits += ["test"] * settings.test_videos
    files: dict[str, dict[str, object]] = {}
    with generating(folder) as scratch:
        (scratch / "videos").mkdir(parents=True)
        for number, split in enumerate(Progress(splits, "drawing", unit="video"), 1):
            name, scenes = f"v_story{number:06}", draw_story(Random(f"{settings.seed} {number}"))
            rng = np.random.default_rng([settings.seed, number])
            frames = chain.from_iterable(draw_frames(scene, rng) for scene in scenes)
            write_video(scratch / "videos" / f"{name}.mp4", frames)
            files.setdefault(split, {})[name] = {
                "duration": EVENT_SECONDS * len(scenes),
                "timestamps": [
                    [EVENT_SECONDS * n, EVENT_SECONDS * (n + 1)] for n in range(len(scenes))
                ],
                "sentences": [tell(scene, scenes[:n]) for n, scene in enumerate(scenes)],
            }
        for split, videos in files.items():
            write_json(scratch / f"{split}.json", videos)


def draw_story(rng: Random) -> list[Scene]:
    """One object does two to four things. It often repeats one."""
    scene, actions = draw_scene(rng), [rng.choice(ACTIONS)]
    for _ in range(rng.randint(1, 3)):
        actions.append(rng.choice(actions if rng.random() < 0.25 else ACTIONS))
    return [replace(scene, action=action) for action in actions]


def tell(scene: Scene, earlier: Sequence[Scene]) -> str:
    """No event's own frames show whether it is the first, or a repeat."""
    verb = VERBS[scene.action][0][0]
    if not earlier:
        return f"A {scene.colour} {scene.noun} {verb} over the {scene.place}."
    return f"Then it {verb} again." if scene in earlier else f"Then it {verb}."

"""Write the sample in MSVD's layout, so that it takes the same path as real data."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image

from alsonet.common.errors import InputError
from alsonet.common.files import digest, write_json
from alsonet.common.progress import Progress
from alsonet.sample.drawing import FRAME_RATE, SIDE, draw_frames
from alsonet.sample.scenes import SCENES, describe, draw_scene
from alsonet.sample.settings import SampleSettings

MANIFEST = ".generated.json"  # each generated file's hash


@contextmanager
def generating(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files then replace the ones that were generated before.

    No other file is touched. If one is in the way, nothing is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    earlier: dict[str, str] = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    with tempfile.TemporaryDirectory(".partial", ".", folder) as name:
        yield (scratch := Path(name))
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        fresh = {path.relative_to(scratch).as_posix(): digest([path]) for path in files}
        present = {n: digest([folder / n]) for n in fresh | earlier if (folder / n).exists()}
        for name in fresh.keys() & present.keys():
            if present[name] not in (fresh[name], earlier.get(name)):
                raise InputError(
                    f"{folder / name}: is not as it was generated, and would be replaced;"
                    f" move it away, or delete {folder} if nothing there is yours"
                )
        for name in present.keys() - fresh.keys():
            if present[name] == earlier[name]:
                (folder / name).unlink()
        for name in (name for name in fresh if present.get(name) != fresh[name]):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(folder / name)
        write_json(manifest, fresh)


def generate_sample(folder: Path, settings: SampleSettings) -> None:
    splits = ["train"] * settings.train_clips + ["val"] * settings.val_clips
    splits += ["test"] * settings.test_clips
    files: dict[str, list[str]] = {}
    scenes = {}
    with generating(folder) as scratch:
        (scratch / "videos").mkdir(parents=True)
        for number, split in enumerate(Progress(splits, "drawing", unit="clip"), 1):
            name, rng = f"clip{number:04}", Random(f"{settings.seed} {number}")
            scene = draw_scene(rng)
            frames = draw_frames(scene, np.random.default_rng([settings.seed, number]))
            write_video(scratch / "videos" / f"{name}.mp4", frames)
            scenes[name] = asdict(scene)
            files.setdefault("youtube_mapping.txt", []).append(f"{name} vid{number}\n")
            files.setdefault(f"sents_{split}_lc_nopunc.txt", []).extend(
                f"vid{number}\t{describe(scene, rng)}\n" for _ in range(settings.captions_per_clip)
            )
        for file, lines in {**files, SCENES: [json.dumps(scenes, indent=1)]}.items():
            (scratch / file).write_text("".join(lines))


def write_video(path: Path, frames: Iterable[Image.Image]) -> None:
    with av.open(path, "w") as container:
        # Without assembly: x264's AVX-512 code makes the bytes differ from run to run.
        options = {"crf": "20", "threads": "1", "preset": "veryfast", "x264-params": "no-asm=1"}
        stream = container.add_stream("libx264", FRAME_RATE, options)
        assert isinstance(stream, av.VideoStream)
        stream.width = stream.height = SIDE
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame))))
        container.mux(stream.encode())

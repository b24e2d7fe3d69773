"""Know each clip of a dataset by its content."""

import hashlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from alsonet.common.errors import InputError
from alsonet.common.pictures import numbered_frames
from alsonet.common.thinning import evenly_spaced
from alsonet.datasets.clip import Annotations
from alsonet.datasets.sentences import SENTENCES
from alsonet.datasets.sources import dataset_sources
from alsonet.extraction.imported import ImportedStream, find_import
from alsonet.store.learned import content_print

# Models store prints, so none of these may change.
BLOCKS, BLOCK_BYTES = 16, 2**16  # of a file: an archive is too large to read whole
FRAMES, VECTORS = 16, 8  # of a folder of frames, and of an imported clip


def clip_prints(folder: Path, annotations: Annotations) -> dict[str, list[str]]:
    """Of its video and of its imported features, for each clip that has either."""
    if annotations.format == SENTENCES:
        return {}
    videos, content = dataset_sources(folder / "videos", annotations.clips), cache(_content)
    prints: dict[str, list[str]] = {}
    with ExitStack() as closing:
        appearance, motion = (find_import(folder, stream) for stream in ("appearance", "motion"))
        path = appearance or motion
        imported = ImportedStream(path, VECTORS, closing) if path else None
        for clip in tqdm(annotations.clips, "finding copies", unit="clip", leave=False, delay=1):
            own = []
            with suppress(OSError, InputError):  # extraction says what is wrong with the clip
                if video := next((videos[n] for n in clip.names if n in videos), None):
                    own.append(content_print(content(video), clip.span))
                # Unlike clips can have the same motion, so that counts only in place of a video.
                if imported and (appearance or not own):
                    entries = [name for name in clip.names if name in imported.entries]
                    if entries and np.ptp(vectors := imported.read(entries[0])):
                        own.append(content_print(vectors.tobytes()))
            if own:
                prints[clip.name] = own
    return prints


def _content(path: Path) -> bytes:
    files = numbered_frames(path) or [path]
    return b"".join([b"%d" % len(files), *map(_sampled, evenly_spaced(files, FRAMES))])


def _sampled(path: Path) -> bytes:
    """A hash of the file's size, and of blocks that are spread from its start to its end."""
    if not (size := path.stat().st_size):
        raise InputError(f"{path}: the file is empty")
    total, last = hashlib.sha256(b"%d" % size), max(0, size - BLOCK_BYTES)
    with path.open("rb") as file:
        for start in sorted({block * last // (BLOCKS - 1) for block in range(BLOCKS)}):
            file.seek(start)
            total.update(file.read(BLOCK_BYTES))
    return total.digest()

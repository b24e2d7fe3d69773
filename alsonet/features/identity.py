"""Know each clip of a dataset by its content."""

import hashlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np

from alsonet.common.caching import file_hashes
from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.data.clips import Annotations
from alsonet.data.folders import find_import
from alsonet.data.name_matching import dataset_sources
from alsonet.data.sampling import evenly_spaced
from alsonet.data.sentences import SENTENCES
from alsonet.features.imported import ImportedStream
from alsonet.store.learned import content_print
from alsonet.video.files import open_video
from alsonet.video.pictures import is_picture, is_still, numbered_frames, read_picture

# Of a folder of frames, and of an imported clip. The prints in stored models rest on them.
FRAMES, VECTORS = 16, 8


def clip_prints(folder: Path, annotations: Annotations) -> dict[str, list[str]]:
    """Of its video and of its imported features, for each clip that has either."""
    if annotations.format == SENTENCES:
        return {}
    videos = dataset_sources(folder, annotations.clips)
    known = file_hashes(videos.values(), _content_in_hex)

    @cache  # the spans of a video share it
    def content(path: Path) -> bytes:
        return bytes.fromhex(known[path]) if path in known else video_content(path)

    prints: dict[str, list[str]] = {}
    with ExitStack() as closing:
        appearance, motion = (find_import(folder, stream) for stream in ("appearance", "motion"))
        path = appearance or motion
        imported = ImportedStream(path, VECTORS, closing) if path else None
        for clip in Progress(annotations.clips, "finding copies", unit="clip"):
            own = []
            with suppress(OSError, InputError):  # extraction says what is wrong with the clip
                if (name := clip.name_in(videos)) is not None:
                    own.append(content_print(content(videos[name]), clip.span))
                # Unlike clips can have the same motion, so that counts only in place of a video.
                if imported and (appearance or not own):
                    entry = clip.name_in(imported.entries)
                    if entry is not None and np.ptp(vectors := imported.read(entry)):
                        own.append(content_print(vectors.tobytes()))
            if own:
                prints[clip.name] = own
    return prints


def _content_in_hex(path: Path) -> str:
    return video_content(path).hex()


def video_content(path: Path) -> bytes:
    """Unlike `clip_hash`, of its pictures alone: another container, sound or tag is no change."""
    total = hashlib.sha256()
    if path.is_dir() or is_still(path):
        frames = numbered_frames(path) or [path]
        total.update(b"%d" % len(frames))
        for frame in evenly_spaced(frames, FRAMES):
            total.update(read_picture(frame, in_full=True).tobytes())
    elif is_picture(path):
        total.update(path.read_bytes())
    else:
        with open_video(path) as (container, stream):
            for packet in container.demux(stream):
                total.update(b"" if packet.is_discard else bytes(packet))  # trimmed off, or shown
    return total.digest()

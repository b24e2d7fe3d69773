"""Download MSVD into a dataset folder, which appears whole or not at all."""

import os
import shutil
import tarfile
from pathlib import Path, PureWindowsPath

from alsonet.common.downloads import fetch
from alsonet.common.errors import InputError
from alsonet.common.files import atomic, digest
from alsonet.common.progress import Progress
from alsonet.data.annotations import read_annotations
from alsonet.data.clip_names import VIDEO_SUFFIXES
from alsonet.data.msvd import DESCRIPTIONS, MSVD_URL

MIRROR_VARIABLE = "ALSONET_MSVD_URL"
ARCHIVE = "YouTubeClips.tar"
MAX_VIDEOS, MAX_BYTES = 10_000, 20 * 2**30  # MSVD has 1,970 videos, in under 2 GB
END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


def download_msvd(folder: Path, url: str | None = None, captions_only: bool = False) -> int:
    """Returns the number of videos."""
    url = (url or os.environ.get(MIRROR_VARIABLE) or MSVD_URL).rstrip("/")
    _require_absent(folder)
    with atomic(folder) as scratch:
        scratch.mkdir()
        fetch(f"{url}/{DESCRIPTIONS}", scratch / DESCRIPTIONS)
        try:
            read_annotations(scratch)
        except InputError as error:
            raise InputError(str(error).replace(str(scratch), url)) from None
        archive = folder.with_name(f".{folder.name}.{digest((), url)[:8]}.download")
        count = 0 if captions_only else _get_videos(f"{url}/{ARCHIVE}", archive, scratch / "videos")
        _require_absent(folder)
    return count


def _get_videos(url: str, archive: Path, folder: Path) -> int:
    fetch(url, archive)  # kept if that fails, for the next try
    try:
        count = _unpack_videos(archive, folder)
    except tarfile.TarError as error:
        archive.unlink()
        raise InputError(f"{url}: damaged or cut short ({error})") from None
    archive.unlink()
    return count


def _require_absent(folder: Path) -> None:
    if os.path.lexists(folder):
        raise InputError(f"{folder}: exists already, and a download never replaces it")


def _unpack_videos(archive: Path, folder: Path) -> int:
    """Takes plain files alone, and only the last part of each name, so none can land elsewhere."""
    videos: dict[str, tarfile.TarInfo] = {}
    with tarfile.open(archive, "r:") as tar:
        for member in tar:
            name = PureWindowsPath(member.name).name
            is_video = Path(name).suffix.lower() in VIDEO_SUFFIXES and not name.startswith(".")
            if member.isfile() and is_video and videos.setdefault(name, member) is not member:
                raise tarfile.TarError(f"it holds {name} twice")
        with archive.open("rb") as file:  # tarfile takes a cut between members for the end
            file.seek(tar.offset)
            if file.read(len(END_OF_TAR)) != END_OF_TAR:
                raise tarfile.TarError("it has no end mark")
        size = sum(member.size for member in videos.values())
        if not 0 < len(videos) <= MAX_VIDEOS or size > MAX_BYTES:
            raise tarfile.TarError(f"it holds {len(videos)} videos, of {size} bytes")
        folder.mkdir()
        for name, member in Progress(videos.items(), "unpacking", unit="video"):
            content = tar.extractfile(member)
            assert content is not None
            with (folder / name).open("xb") as target:
                shutil.copyfileobj(content, target)
    return len(videos)

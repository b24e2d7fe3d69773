"""`alsonet download`: MSVD, into a dataset folder. The folder appears whole, or not at all."""

import os
import shutil
import tarfile
from pathlib import Path, PureWindowsPath

import pooch
import requests
from tqdm import tqdm

from alsonet.common.errors import InputError, first_line
from alsonet.common.files import atomic
from alsonet.datasets.folder import read_annotations
from alsonet.datasets.msvd import DESCRIPTIONS
from alsonet.datasets.names import VIDEO_SUFFIXES

MSVD_URL = "https://www.cs.utexas.edu/users/ml/clamp/videoDescription"
MIRROR_VARIABLE = "ALSONET_MSVD_URL"
ARCHIVE = "YouTubeClips.tar"
MAX_VIDEOS, MAX_BYTES = 10_000, 20 * 2**30  # MSVD has 1,970 videos, in under 2 GB
END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


def run_download(folder: Path, url: str | None) -> None:
    print(f"{folder}: {download_msvd(folder, url)} videos of msvd")


def download_msvd(folder: Path, url: str | None = None) -> int:
    """Returns the number of videos."""
    url = (url or os.environ.get(MIRROR_VARIABLE) or MSVD_URL).rstrip("/")
    _require_absent(folder)
    with atomic(folder) as scratch:
        scratch.mkdir()
        _fetch(f"{url}/{DESCRIPTIONS}", scratch / DESCRIPTIONS)
        try:
            read_annotations(scratch)
        except InputError as error:
            raise InputError(str(error).replace(str(scratch), url)) from None
        _fetch(f"{url}/{ARCHIVE}", scratch / ARCHIVE)
        try:
            count = _unpack_videos(scratch / ARCHIVE, scratch / "videos")
        except tarfile.TarError as error:
            raise InputError(f"{url}/{ARCHIVE}: damaged or cut short ({error})") from None
        (scratch / ARCHIVE).unlink()
        _require_absent(folder)
    return count


def _require_absent(folder: Path) -> None:
    if os.path.lexists(folder):
        raise InputError(f"{folder}: exists already, and a download never replaces it")


def _fetch(url: str, path: Path) -> None:
    try:
        with tqdm(desc=path.name, total=1, unit="B", unit_scale=True) as bar:
            fetch = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**20, timeout=60)
            fetch(url, str(path), None)
    except requests.exceptions.ChunkedEncodingError:
        raise InputError(f"{url}: the download was cut short") from None
    except requests.ConnectionError:
        raise InputError(f"{url}: the server cannot be reached") from None
    except requests.RequestException as error:
        raise InputError(f"{url}: cannot be downloaded ({first_line(error)})") from None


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
        for name, member in tqdm(videos.items(), "unpacking", unit="video", delay=1):
            content = tar.extractfile(member)
            assert content is not None
            with (folder / name).open("xb") as target:
                shutil.copyfileobj(content, target)
    return len(videos)

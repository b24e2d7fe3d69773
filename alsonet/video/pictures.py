"""Which files are pictures or numbered frames, and how to open one within the limits."""

import io
import re
import stat
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageStat
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from alsonet.common.errors import InputError
from alsonet.video.hdr import HLG, MAX_HDR_SIDE, PQ, tone_map

RAW_SUFFIXES = frozenset(
    {".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"}
)
PICTURE_SUFFIXES = RAW_SUFFIXES | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".bmp", ".tif", ".tiff"}
    | {".heic", ".heif", ".hif", ".avif"}
)
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
NUMBERED = re.compile(r"(|.*[^0-9])([0-9]+)([^0-9]*)", re.DOTALL)  # around a name's last number
# Of QuickTime and MP4, but not of HEIF, AVIF and Canon's RAW, which begin likewise; or of Matroska.
VIDEO_START = re.compile(
    rb"....(ftyp(qt  |iso|mp4|avc1|M4V|3g)|moov|wide)|\x1aE\xdf\xa3", re.DOTALL
)
URL = re.compile(r"[a-z]{2,}:", re.IGNORECASE)

MAX_SIZE = (8192, 4320)
MAX_MEGAPIXELS = 160  # of a picture that must be decoded whole
MAX_JPEG_MEGAPIXELS = 500  # of a JPEG that is not progressive, and so is scaled as it is decoded
MAX_ANIMATION_PIXELS = 10**10  # of all its frames, which must be decoded to be timed
MAX_ASPECT = 32  # a backbone that enlarges the shorter side would make a thinner frame enormous

SHRUNK = (4096, 4096)  # a picture that is larger than any frame is read at this size
LEAST_SIDE = 720  # pixels. A JPEG is decoded at a half, a quarter or an eighth, down to this.
LOOKAHEAD = 64  # bytes that libjpeg wants to see beyond the last pixel
HASTY, USUAL = 10, 100  # milliseconds: browsers show a frame of at most the first for the second
LIGHT = 200  # levels of 255; a drawing that is lighter on average hardly shows on white
TURNS = {  # by the orientation in EXIF
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # in EXIF, by LibRaw's `flip`


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def numbered_frames(folder: Path) -> list[Path]:
    """Its pictures by number, if their names differ in nothing else. One with no number, such
    as `cover.jpg`, is no frame."""
    files = folder.iterdir() if folder.is_dir() else ()
    pictures = (file for file in files if is_picture(file) and not is_raw(file))
    parts = {path: match for path in pictures if (match := NUMBERED.fullmatch(path.stem.lower()))}
    if len({(match[1], match[3]) for match in parts.values()}) > 1:
        return []
    return sorted(parts, key=lambda path: (int(parts[path][2]), path.name))


def holds_picture(path: Path) -> bool:
    """By its content. FFmpeg would take a HEIC for a video, and show one tile of it."""
    with suppress(InputError), open_picture(path):
        return True
    return False


def is_still(path: Path) -> bool:
    if is_picture(path):
        with suppress(InputError), open_picture(path) as picture:
            return not is_animated(picture)
    return is_picture(path) and not holds_video(path)


def holds_video(path: Path) -> bool:
    """For a file with a picture's name. Some exports name the motion of a Live Photo `.jpg`."""
    with suppress(OSError, InputError):
        check_file(path)
        with path.open("rb") as file:
            return VIDEO_START.match(file.read(12)) is not None
    return False


def is_animated(picture: ImageFile) -> bool:
    """The further pictures of other formats are pages, previews or maps of depth."""
    return picture.format in ("PNG", "WEBP", "AVIF") and getattr(picture, "is_animated", False)


@contextmanager
def open_picture(path: Path) -> Iterator[ImageFile]:
    """Only its header is read until its pixels are asked for."""
    check_file(path)
    try:
        with open_image(path) as picture:
            is_scalable = isinstance(picture, JpegImageFile) and "progressive" not in picture.info
            most = MAX_JPEG_MEGAPIXELS if is_scalable else MAX_MEGAPIXELS
            if picture.width * picture.height > most * 10**6:
                raise InputError(f"{path}: over the limit of {most} megapixels")
            _check_shape(path, *picture.size)
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_MEGAPIXELS} megapixels") from None
    except InputError:
        raise
    except Exception as error:  # decoders raise all kinds
        cause = getattr(error, "strerror", None) or "not a picture, or cut short"
        raise InputError(f"{path}: {cause}") from None


def open_image(path: Path) -> ImageFile:
    """By its content, in one of our formats. Only its header is read."""
    # The caller has its own limit of size, and odd tags do no harm.
    with warnings.catch_warnings(action="ignore"):
        if is_raw(path) and (preview := _raw_preview(path)):
            return preview
        with suppress(SyntaxError):  # not a JPEG
            return _Jpeg(path)
        import pillow_heif

        if "HEIF" not in Image.OPEN:
            pillow_heif.register_heif_opener()
        return Image.open(path, formats=PICTURE_FORMATS)


class _Jpeg(JpegImageFile):
    """It may lack its end marker, as some phones' panoramas do, but not its pixels."""

    _padding = bytes(LOOKAHEAD)

    def load_read(self, read_bytes: int) -> bytes:
        if not (data := super().load_read(read_bytes)):
            data, self._padding = self._padding, b""
        return data


def _raw_preview(path: Path) -> ImageFile | None:
    """With the RAW file's orientation and time. None if LibRaw does not take it for one."""
    import rawpy

    with suppress(rawpy.LibRawFileUnsupportedError), path.open("rb") as f, rawpy.imread(f) as raw:
        flip, taken = raw.sizes.flip, raw.other.timestamp
        try:
            data = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            data = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
        file = io.BytesIO(data if isinstance(data, bytes) else b"")
        if not isinstance(data, bytes):
            Image.fromarray(data).save(file, "BMP")
        preview = Image.open(file, formats=("JPEG", "BMP"))
        tags = ExifTags.Base
        preview.getexif().update(
            {tags.Orientation: ORIENTATIONS[flip & 7], tags.DateTimeOriginal: str(taken)}
        )
        return preview
    return None


def check_file(path: Path) -> None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        hint = "; a URL must be downloaded first" if URL.match(str(path)) else ""
        raise InputError(f"{path}: no such file{hint}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a file")
    if status.st_size == 0:
        raise InputError(f"{path}: the file is empty")


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_SIZE[0] * MAX_SIZE[1]:
        raise too_large(path)
    _check_shape(path, width, height)


def _check_shape(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"{path}: {width} x {height} is thinner than the limit, 1:{MAX_ASPECT}")


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: frames are over the limit of {MAX_SIZE[0]} x {MAX_SIZE[1]}")


def frame_durations(picture: ImageFile, path: Path) -> list[int]:
    """Of an animation, in milliseconds."""
    durations, count = [], getattr(picture, "n_frames", 1)
    if count * picture.width * picture.height > MAX_ANIMATION_PIXELS:
        raise InputError(
            f"{path}: its frames are over the limit of {MAX_ANIMATION_PIXELS:,} pixels"
        )
    for number in range(_first_frame(picture), count):
        picture.seek(number)
        picture.load()
        duration = round(picture.info.get("duration", 0))
        durations.append(duration if duration > HASTY else USUAL)
    return durations


def read_animation(path: Path, numbers: Iterable[int]) -> Iterator[Image.Image]:
    with open_picture(path) as stored:
        first = _first_frame(stored)
        for number in numbers:
            stored.seek(first + number)
            yield _as_shown(stored)


def read_picture(path: Path, in_full: bool = False) -> Image.Image:
    """A large JPEG comes smaller, which is far quicker, unless it is wanted `in_full`."""
    with open_picture(path) as stored:
        if not in_full or stored.width * stored.height > MAX_MEGAPIXELS * 10**6:
            stored.draft(None, (LEAST_SIDE, LEAST_SIDE))
        return _as_shown(stored)


def _first_frame(picture: ImageFile) -> int:
    """A PNG may begin with a picture for programs that cannot play it."""
    return int(picture.info.get("default_image", False))


def _as_shown(stored: ImageFile) -> Image.Image:
    """Upright, opaque and in RGB."""
    is_huge = stored.width * stored.height > MAX_SIZE[0] * MAX_SIZE[1]
    if is_huge:
        stored.draft(None, (stored.width // 2, stored.height // 2))  # a JPEG then decodes less
    picture = _upright(stored)
    if picture.mode[0] in "IF":  # Pillow would clip these at 255
        picture = _in_bytes(picture)
    if is_huge:
        picture.thumbnail(SHRUNK)
    if picture.has_transparency_data:
        picture = _on_a_ground(picture.convert("RGBA"))
    picture = picture.convert("RGB")
    transfer = stored.info.get("nclx_profile", {}).get("transfer_characteristics")
    if transfer in (PQ, HLG):
        picture.thumbnail((MAX_HDR_SIDE, MAX_HDR_SIDE))
        return Image.fromarray(tone_map(np.asarray(picture, np.uint16) * 257, transfer))
    return picture


def _upright(stored: ImageFile) -> Image.Image:
    """Pillow's own way writes all the other tags anew, and fails if one of them is odd."""
    stored.load()  # which turns a TIFF, and drops its tag
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # no tag, or a damaged one
        return stored.transpose(TURNS[stored.getexif()[ExifTags.Base.Orientation]])
    return stored.copy()


def _in_bytes(picture: Image.Image) -> Image.Image:
    """Deep grey levels, whose range no header gives: 0 to 1, say, or 12 bits in 16."""
    levels = np.asarray(picture)
    if picture.mode.startswith("I;16") and levels.max() >= 2**14:
        return Image.fromarray((levels >> 8).astype(np.uint8))
    levels = np.nan_to_num(levels.astype(np.float32), posinf=0, neginf=0)
    lowest = min(0, levels.min())
    return Image.fromarray(
        (255 * (levels - lowest) / (levels.max() - lowest or 1)).astype(np.uint8)
    )


def _on_a_ground(picture: Image.Image) -> Image.Image:
    """White shows through it, or black if it is light itself."""
    drawn = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
    is_light = drawn.sum[0] > LIGHT * drawn.count[0]
    ground = Image.new("RGBA", picture.size, "black" if is_light else "white")
    return Image.alpha_composite(ground, picture)

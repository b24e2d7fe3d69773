"""When a photo or a video was taken, and what people have written in it or in its sidecars."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, IptcImagePlugin
from PIL.ImageFile import ImageFile

from alsonet.catalogue import xmp
from alsonet.common.errors import InputError, reading
from alsonet.common.files import decode_text
from alsonet.video.files import open_video
from alsonet.video.pictures import holds_video, is_picture, open_picture

TAGS = ExifTags.Base
WINDOWS_TAGS = (TAGS.XPTitle, TAGS.XPSubject, TAGS.XPComment, TAGS.XPKeywords)
IPTC_CAPTION, IPTC_TITLE, IPTC_KEYWORDS, IPTC_DATE = (2, 120), (2, 5), (2, 25), (2, 55)
# What cameras write where a person has written nothing.
BOILERPLATE = re.compile(r".*digital camera\W*|sony dsc|default|dcim\b.*|\W*", re.IGNORECASE)
UNSET_CLOCKS = ("1904-01-01", "1970-01-01", "1969-12-31")


@dataclass
class Metadata:
    dates: list[str] = field(default_factory=list)  # the most trusted first
    descriptions: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)  # also titles, places and people
    drafts: list[str] = field(default_factory=list)  # marked as a model's captions

    @property
    def taken(self) -> datetime | None:
        """On the clock of the place where it was taken."""
        return next(filter(None, map(_as_time, self.dates)), None)

    def peoples(self, texts: Iterable[str]) -> list[str]:
        """The lines of these texts that neither a camera nor a model wrote."""
        drafts = set(lines_of(self.drafts))
        return [n for n in lines_of(texts) if n not in drafts and not BOILERPLATE.fullmatch(n)]

    def add_xmp(self, packet: xmp.Packet) -> None:
        self.dates += packet.texts(*xmp.DATES)
        self.descriptions += packet.texts(*xmp.DESCRIPTIONS)
        self.keywords += packet.texts(*xmp.KEYWORDS)
        self.drafts += packet.texts(xmp.WRITTEN) if packet.texts(xmp.DRAFTED_BY) else []


def lines_of(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(line.strip("\0 \t") for text in texts for line in text.splitlines()))


def read_metadata(
    path: Path, sidecars: Sequence[Path], on_error: Callable[[InputError], object]
) -> Metadata:
    """A sidecar's date comes first, since a photo manager corrects a date there."""
    found = Metadata()
    for sidecar in sidecars:
        try:
            with reading(sidecar):
                found.add_xmp(xmp.Packet.at(sidecar))
        except InputError as error:
            on_error(error)
    # A folder of frames has no tags, and damaged ones do not make a file useless.
    with suppress(InputError), reading(path), warnings.catch_warnings(action="ignore"):
        if is_picture(path) and not holds_video(path):
            with open_picture(path) as picture:
                packet = _add_picture_tags(found, picture, path)
        else:
            packet = _add_video_tags(found, path)
        if packet:
            found.add_xmp(xmp.Packet(packet, path))
    return found


def _add_picture_tags(found: Metadata, picture: ImageFile, path: Path) -> bytes | None:
    """Gives its XMP."""
    info = picture.info
    found.descriptions += [info.get("Description", "")]  # a PNG's
    found.keywords += [info.get("Title", "")]
    with suppress(Exception):
        if picture.format != "PNG" or "exif" in info:  # Pillow would decode all to look for more
            exif = picture.getexif()
            tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
            dates = (tags.get(tag, "") for tag in (TAGS.DateTimeOriginal, TAGS.DateTimeDigitized))
            found.dates += map(str, dates)
            if text := tags.get(TAGS.ImageDescription):  # which Pillow takes for Latin-1
                data = text if isinstance(text, bytes) else text.encode("latin-1")
                found.descriptions += [decode_text(data.rstrip(b"\0"), path, "replace")]
            found.keywords += [bytes(tags.get(t, b"")).decode("utf-16-le") for t in WINDOWS_TAGS]
    with suppress(Exception):
        for key, value in (IptcImagePlugin.getiptcinfo(picture) or {}).items():
            if key in (IPTC_CAPTION, IPTC_TITLE, IPTC_KEYWORDS, IPTC_DATE):
                lists = {IPTC_CAPTION: found.descriptions, IPTC_DATE: found.dates}
                texts = lists.get(key, found.keywords)
                values = value if isinstance(value, list) else [value]
                texts += [decode_text(each, path, "replace") for each in values if each]
    return info.get("xmp")


def _add_video_tags(found: Metadata, path: Path) -> bytes | None:
    """Gives its XMP."""
    with open_video(path) as (container, _):
        tags = {name.rpartition(".")[2].lower(): text for name, text in container.metadata.items()}
    found.dates += [tags.get(name, "") for name in ("creationdate", "creation_time", "date")]
    found.descriptions += [tags.get("description", "")]
    found.keywords += [tags.get(name, "") for name in ("title", "comment", "keywords")]
    return tags.get("xmp", "").encode()


def _as_time(text: str) -> datetime | None:
    """A time in UTC, as most containers have, is put on this machine's clock."""
    text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text.strip("\0 "))
    text += {4: "-01-01", 7: "-01"}.get(len(text), "")  # a scan may have just a year
    with suppress(ValueError, OverflowError, OSError):
        time = datetime.fromisoformat(text)
        if not text.startswith(UNSET_CLOCKS):
            local = time.astimezone() if text.endswith("Z") else time
            return local.replace(tzinfo=None, microsecond=0)
    return None

"""What a search finds, and those hits as one page, which needs no network."""

import base64
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote

from alsonet.captioning.results import as_utf8
from alsonet.common.errors import InputError
from alsonet.common.progress import Progress
from alsonet.video.frames import even_frames
from alsonet.video.pictures import holds_picture

THUMBNAIL = (480, 270)
PAGE = Path(__file__).with_name("page.html")


@dataclass(frozen=True)
class Hit:
    video: str  # the path of the video or photo
    start: float | None  # in seconds; None for a photo
    end: float | None
    caption: str  # empty if no model or person has written one
    score: float  # compares within one search
    expected_cider: float | None
    drafted_by: str  # the model that wrote the caption; empty for a person's
    is_absent: bool  # the file is not there now
    is_weak: bool  # neither its picture nor its caption plainly fits
    is_doubtful: bool  # the model that wrote its caption doubts that
    taken: str | None = None  # such as 2020-12-25T18:30:00, if the file says

    @property
    def date(self) -> str:
        return self.taken[:10] if self.taken else "no date"

    @property
    def times(self) -> str:
        """Such as 1:15-1:22."""
        return "" if self.start is None else "-".join(map(clock, (self.start, self.end or 0)))


def weakness(hits: Sequence[Hit]) -> str | None:
    """What to tell the user, if no hit plainly fits."""
    if not hits:
        return "The catalogue has no such scene to show."
    is_weak = all(hit.is_weak for hit in hits)
    return "These scenes come nearest, but none of them is a strong match." if is_weak else None


def clock(time: float) -> str:
    minutes, seconds = divmod(round(time), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if minutes >= 60
        else f"{minutes}:{seconds:02}"
    )


def to_page(query: str, hits: Sequence[Hit], folder: Path) -> str:
    """For a page in `folder`. Since it may be sent on, it holds no whole path."""
    cards = (_card(hit, folder) for hit in Progress(hits, "drawing thumbnails", unit="scene"))
    count = weakness(hits) or f"{len(hits)} scene(s)"
    fields = {"query": _text(query), "count": count, "cards": "\n".join(cards)}
    return Template(PAGE.read_text()).substitute(fields)


def _text(text: str) -> str:
    return escape(as_utf8(text))


def _card(hit: Hit, folder: Path) -> str:
    path = Path(hit.video)
    notes = [hit.date, hit.times, f"model-labelled, by {hit.drafted_by}" * bool(hit.drafted_by)]
    doubt = " <mark>doubtful</mark>" * hit.is_doubtful
    picture, way = '<p class="none">The file is absent.</p>', _way_to(path, folder)
    if not hit.is_absent:
        picture = f'<img alt="{_text(path.name)}" src="{_thumbnail(hit)}">'
    if way and not hit.is_absent:
        is_video = hit.start is not None and path.is_file() and not holds_picture(path)
        link = quote(os.fsencode(way)) + (f'#t={hit.start}" class="play' if is_video else "")
        picture = f'<a href="{link}">{picture}</a>'
    name = "/".join((way or path.name).split("/")[-2:])
    return (
        f"<figure>{picture}<figcaption><b>{_text(hit.caption)}</b>{doubt}"
        f"<small>{_text(name)}</small><small>{_text(', '.join(filter(None, notes)))}</small>"
        "</figcaption></figure>"
    )


def _way_to(path: Path, folder: Path) -> str | None:
    """None if it leads through a folder of the user's name, or to another drive."""
    with suppress(ValueError):
        way = Path(os.path.relpath(path, folder))
        return None if Path.home().name in way.parts[:-1] else way.as_posix()
    return None


def _thumbnail(hit: Hit) -> str:
    """Of the scene's middle."""
    file = io.BytesIO()
    with suppress(InputError):
        (frame,) = even_frames(Path(hit.video), 1, (hit.start or 0, hit.end) if hit.end else None)
        frame.thumbnail(THUMBNAIL)
        frame.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

"""What a search finds."""

from collections.abc import Sequence
from dataclasses import dataclass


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

    @property
    def times(self) -> str:
        """Such as 1:15-1:22."""
        return "" if self.start is None else "-".join(map(_clock, (self.start, self.end or 0)))


def weakness(hits: Sequence[Hit]) -> str | None:
    """What to tell the user, if no hit plainly fits."""
    if not hits:
        return "The catalogue has no scene to show; `alsonet index` adds some."
    is_weak = all(hit.is_weak for hit in hits)
    return "These scenes come nearest, but none of them is a strong match." if is_weak else None


def _clock(time: float) -> str:
    minutes, seconds = divmod(round(time), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if minutes >= 60
        else f"{minutes}:{seconds:02}"
    )

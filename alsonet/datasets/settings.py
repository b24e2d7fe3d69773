"""The columns of a user's caption sheet."""

from alsonet.common.records import Record


class Columns(Record):
    """Each column's name in the header. None: one of its usual names."""

    video: str | None = None
    caption: str | None = None
    split: str | None = None
    start: str | None = None  # `none`: the rows are of whole videos, whatever the header says
    end: str | None = None
    drafted_by: str | None = None

"""Progress of long work: a bar on a terminal, and in a log a line now and then."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TextIO, TypeVar

from tqdm import tqdm

LINE_SECONDS = 30
LINE = "{desc}: {n_fmt} of {total_fmt}, {elapsed} so far and about {remaining} left{postfix}"

Item = TypeVar("Item")
if TYPE_CHECKING:
    Bar = tqdm
else:

    class Bar(tqdm, Generic[Item]):
        pass


class Progress(Bar[Item]):
    """Short work shows nothing, and a finished bar leaves nothing behind."""

    def __init__(
        self,
        items: Iterable[Item] | None = None,
        label: str = "",
        total: int | None = None,
        **options: Any,
    ) -> None:
        self.is_bar = sys.stderr.isatty()
        if not self.is_bar:
            options |= {"mininterval": LINE_SECONDS, "miniters": 1, "bar_format": LINE}
        options["smoothing"] = 0  # the mean rate so far foretells more than the latest does
        delay = 1 if self.is_bar else LINE_SECONDS
        super().__init__(items, label, total, False, delay=delay, **options)  # type: ignore[arg-type]

    def status_printer(self, file: TextIO) -> Callable[[str], None]:  # type: ignore[override]
        if self.is_bar:
            return tqdm.status_printer(file)
        return lambda line: print(line, file=file, flush=True) if line.strip() else None

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        """Nested bars move the cursor, which a log has not."""
        return super().display(msg, pos if self.is_bar else 0) and self.is_bar

    def clear(self, nolock: bool = False) -> None:
        if self.is_bar:
            super().clear(nolock)

"""The one record that every annotation reader produces."""

from dataclasses import dataclass
from typing import Literal

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


@dataclass(frozen=True)
class Clip:
    name: str
    split: Split
    captions: tuple[str, ...]
    aliases: tuple[str, ...] = ()  # other names that its video or features may go by

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

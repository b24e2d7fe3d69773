"""Let some items stand for many."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]

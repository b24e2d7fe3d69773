"""The settings of `alsonet-plus` that act before decoding."""

from typing import Literal

from alsonet.common.records import Record

# Leaving one out leaves out those before it too, which depend on it.
Ingredient = Literal["extra_text", "text_tower", "phrasebook"]


class PlusSettings(Record):
    extra_text: bool = True  # also use the captions of training clips that have no input

"""Where each stream comes from."""

from typing import Annotated, Literal

from pydantic import Field

from alsonet.common.records import Record
from alsonet.store.streams import Precision

AUTO, NONE = "auto", "none"
SIGLIP = "google/siglip-base-patch16-224"
QUICK_SIZES = {SIGLIP: 160}  # smaller than the model's own, and measured to hold the score


class ExtractSettings(Record):
    # `auto` imports the stream if the dataset has it, and else computes it with `auto_<stream>`.
    appearance: str = AUTO  # or `none`, or a transformers image model's name or folder
    motion: str = AUTO  # or `none`, `flow`, a transformers video model, or the Kinetics file
    auto_appearance: str = SIGLIP
    auto_motion: str = "flow"
    rows: int = Field(default=3, ge=1, le=256)  # computed for each clip
    max_imported_rows: int = Field(default=60, ge=1, le=4096)  # a longer clip is thinned evenly
    # None: the image model's own. `auto`: a quicker one, where we know one.
    image_size: Annotated[int, Field(ge=16, le=1024)] | Literal["auto"] | None = "auto"
    precision: Precision = "auto"
    categories: bool = True  # where the annotations have them
    skip_unreadable: bool = False

    def image_size_for(self, backbone: str) -> int | None:
        return QUICK_SIZES.get(backbone) if self.image_size == "auto" else self.image_size

    @property
    def choices(self) -> dict[str, tuple[str, str]]:
        """Each stream's setting, and the backbone that `auto` falls back on."""
        return {
            "appearance": (self.appearance, self.auto_appearance),
            "motion": (self.motion, self.auto_motion),
        }

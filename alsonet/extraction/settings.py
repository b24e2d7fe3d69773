"""Where each stream comes from."""

from pydantic import Field, field_validator

from alsonet.common.records import Record

AUTO, NONE = "auto", "none"


class ExtractSettings(Record):
    # `auto` imports the stream if the dataset has it, and else computes it in the default way.
    appearance: str = AUTO  # or `none`, or a transformers image model's name or folder
    motion: str = AUTO  # or `none`, or `flow`
    rows: int = Field(default=8, ge=1, le=256)  # computed for each clip
    max_imported_rows: int = Field(default=60, ge=1, le=4096)  # a longer clip is thinned evenly
    image_size: int | None = Field(default=None, ge=16, le=1024)  # None: the image model's own
    skip_unreadable: bool = False

    @field_validator("motion")
    @classmethod
    def _known_motion(cls, motion: str) -> str:
        if motion not in (AUTO, NONE, "flow"):
            raise ValueError(f"'{motion}' is not one of auto, none and flow")
        return motion

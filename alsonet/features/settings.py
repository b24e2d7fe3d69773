"""Where each stream comes from."""

from pathlib import Path

from pydantic import Field

from alsonet.common.records import Record
from alsonet.store.recipes import FLOW, FRAMES, Precision, Recipe

AUTO = "auto"


class ExtractSettings(Record):
    # `auto` imports the stream if the dataset has it, and else computes it with `auto_<stream>`.
    appearance: str = AUTO  # or `none`, or a transformers image model's name or folder
    motion: str = AUTO  # or `none`, `flow`, a transformers video model, or the Kinetics file
    auto_appearance: str = "google/siglip-base-patch16-224"
    auto_motion: str = "flow"
    imported_appearance: str | None = None  # the backbone that made the imported stream
    imported_motion: str | None = None
    from_text: bool = False  # train with no video, from the captions alone
    rows: int = Field(default=3, ge=1, le=256)  # computed for each clip
    min_flow_rows: int = Field(default=8, ge=1, le=256)
    max_imported_rows: int = Field(default=60, ge=1, le=4096)  # a longer clip is thinned evenly
    image_size: int | None = Field(default=None, ge=16, le=1024)  # None: the image model's own
    merge_tokens: float = Field(default=0.14, ge=0, le=0.5)
    alike_frames: float = Field(default=0.8, ge=0, le=1)
    precision: Precision = "auto"
    categories: bool = True  # where the annotations have them
    skip_unreadable: bool = False

    @property
    def choices(self) -> dict[str, tuple[str, str]]:
        """Each stream's setting, and the backbone that `auto` falls back on."""
        return {
            "appearance": (self.appearance, self.auto_appearance),
            "motion": (self.motion, self.auto_motion),
        }


def computed_recipe(stream: str, backbone: str, settings: ExtractSettings) -> Recipe:
    if backbone != FLOW and Path(backbone).expanduser().exists():
        backbone = str(Path(backbone).expanduser().resolve())  # a model finds it anywhere
    is_siglip = "siglip" in Path(backbone).name.lower()  # other models' cosines mean other things
    return Recipe(
        backbone=backbone,
        rows=max(settings.rows, settings.min_flow_rows if backbone == FLOW else 1),
        image_size=settings.image_size if stream == "appearance" else None,
        merge_tokens=settings.merge_tokens if stream == "appearance" else 0,
        precision=settings.precision,
        alike_frames=settings.alike_frames if is_siglip and settings.rows == FRAMES else 1,
    )

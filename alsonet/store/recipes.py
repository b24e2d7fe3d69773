"""How a stream of vectors is made, and what holds for every stream."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_serializer, field_validator

from alsonet.common.records import Record

Precision = Literal["auto", "float32"]  # `auto`: the fastest arithmetic that the machine has

NONE = "none"  # in place of a backbone: the stream is switched off
FLOW = "flow"  # the backbone that has no weights
FRAMES = 3  # of a clip, of which `alike_frames` may spare the middle one
MAX_WIDTH = 65536
CATEGORY = "category"  # stored like a stream of one vector, which holds each category's share

Arithmetic = Literal["float32", "float16", "bfloat16", "int8"]


class Recipe(Record):
    """How a stream is made. An imported stream has no backbone, unless the user named it."""

    backbone: str | None
    rows: int = Field(ge=1, le=4096)  # the most vectors that a clip has
    image_size: int | None = Field(default=None, ge=16, le=1024)
    file: str | None = None  # what it was imported from
    revision: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")  # of the weights
    merge_tokens: float = Field(default=0, ge=0, le=0.5)  # a share, in a SigLIP's late layers
    precision: Precision = "auto"
    arithmetic: Arithmetic | None = None  # what the stored features were computed in
    from_text: bool = False  # the captions' vectors stood in for the frames
    alike_frames: float = Field(default=1, ge=0, le=1)  # a cosine; 1: every frame is looked at

    @field_serializer("backbone", when_used="json-unless-none")
    def _without_the_users_name(self, backbone: str) -> str:
        path, home = Path(backbone), Path.home()
        is_at_home = home.name and path.is_relative_to(home)
        return f"~/{path.relative_to(home).as_posix()}" if is_at_home else backbone

    @field_validator("backbone")
    @classmethod
    def _with_the_home_folder(cls, backbone: str | None) -> str | None:
        return str(Path(backbone).expanduser()) if backbone and backbone[:2] == "~/" else backbone

    @property
    def source(self) -> str:
        """Its name in results. They are shared, so a local backbone's path is left out."""
        if self.backbone is None:
            return f"imported from {self.file}" if self.file else "from the annotations"
        name = Path(self.backbone).name if Path(self.backbone).is_absolute() else self.backbone
        name += f", imported from {self.file}" if self.file else ", from text" * self.from_text
        return f"{name} in {self.arithmetic}" if self.arithmetic else name

"""Which clips of a dataset have features, and why the others were left out."""

from pathlib import Path

from pydantic import Field

from alsonet.common.records import StoredRecord


class Inventory(StoredRecord):
    VERSION = 2  # version 1 has no spans

    usable: list[str]
    left_out: dict[str, list[str]]  # reason -> clips
    videos: dict[str, Path]  # the usable clips that have a video
    spans: dict[str, tuple[float, float]] = Field(default_factory=dict)  # of those videos

    def report(self, path: Path) -> list[str]:
        return [
            f"  left out {len(clips)} with {reason}, such as '{clips[0]}'; see {path}"
            for reason, clips in self.left_out.items()
        ]

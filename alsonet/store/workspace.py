"""Where the files lie that the steps hand on, and the two small records among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.common.records import Record, StoredRecord
from alsonet.store.learned import Learned
from alsonet.store.recipes import Recipe

TEACHER, MAIN, PLUS, DISTILLED = "ar", "alsonet", "alsonet-plus", "alsonet-distilled"

NO_CAPTIONS = "no captions"  # why a video is left out
WITHOUT = "distilled-no-"  # begins the name of a distilled model that lacks some part


@dataclass
class Workspace:
    name: str  # of the dataset, for messages and model cards
    data: Path  # the user's: only ever read
    shared: Path  # what all seeds share
    work: Path  # one seed's trainings
    models: Path
    cache: Path  # vectors by their content, which any dataset may use

    def __post_init__(self) -> None:
        self.features = self.shared / "features.h5"
        self.inventory = self.shared / "inventory.json"
        self.corpus = self.shared / "corpus.json"
        self.texts = self.shared / "texts.npz"
        self.word_vectors = self.shared / "word_vectors.h5"  # of a dataset of paragraphs
        self.fingerprints = self.shared / "fingerprints"  # these stand in for the user's files
        self.file_hashes = self.fingerprints / "data.json"
        self.start = self.fingerprints / "start.json"

    def settings(self, name: str) -> Path:
        return self.work / "settings" / f"{name}.json"

    def write_settings(self, files: Mapping[str, Record]) -> None:
        """A file for each step, so that a change of settings redoes only what reads it."""
        with atomic(self.work / "settings") as scratch:
            for name, settings in files.items():
                settings.save(scratch / f"{name}.json")

    def weights(self, model: str) -> Path:
        return self.work / "weights" / model

    def lessons(self, text: str = "all") -> Path:
        return self.work / "lessons" / text

    def resume_folder(self, model: str) -> Path:
        """Apart from the weights, which DVC deletes before it runs a stage again."""
        return self.work / "resume" / model


class Inventory(StoredRecord):
    VERSION = 3  # version 1 ends with `videos`, and version 2 with `spans`

    usable: list[str]
    left_out: dict[str, list[str]]  # reason -> clips
    videos: dict[str, Path]  # the usable clips that have a video
    spans: dict[str, tuple[float, float]] = Field(default_factory=dict)  # of those videos
    prints: dict[str, list[str]] = Field(default_factory=dict)  # of the clips that have content
    moved: dict[str, Literal["train", "val", "test"]] = Field(default_factory=dict)  # to a copy

    def report(self, path: Path) -> list[str]:
        return [
            f"  left out {len(clips)} with {reason}, such as '{clips[0]}'; see {path}"
            for reason, clips in self.left_out.items()
        ]


class StartingPoint(StoredRecord):
    VERSION = 2  # version 1 lacks `learned`

    folder: Path | None = None  # None: training starts from nothing
    name: str = ""  # for results, which are shared, so never a whole path
    digest: str = ""
    words: list[str] = Field(default_factory=list)
    verbs: list[str] = Field(default_factory=list)
    verb_forms: dict[str, list[str]] = Field(default_factory=dict)
    features: dict[str, Recipe] = Field(default_factory=dict)
    learned: Learned = Learned()

    @classmethod
    def load(cls, path: Path) -> Self:
        return super().load(path) if path.exists() else cls()

    def require_alike(self, recipes: Mapping[str, Recipe]) -> None:
        """Arithmetic and the number of frames may differ, and there may be further streams."""
        for stream, theirs in sorted(self.features.items()):
            if (own := recipes.get(stream)) is None:
                raise InputError(
                    f"{self.folder}: has the stream {stream}, unlike this dataset; set"
                    f" extract.{stream} to {theirs.backbone}"
                )
            for key in ("backbone", "image_size", "merge_tokens", "revision"):
                values = getattr(theirs, key), getattr(own, key)
                if values[0] != values[1] and (key != "revision" or all(values)):
                    setting = {"backbone": stream, "revision": None}.get(key, key)
                    raise InputError(
                        f"{self.folder}: its {stream} features were made another way, with the"
                        f" {key} {values[0]} and not {values[1]}"
                        + (f"; set extract.{setting} to that" if setting else "")
                    )


def lessons_of(student: str) -> str:
    """Those with `all` of the text, or only with the dataset's `own`."""
    return "own" if student == f"{WITHOUT}extra-text" else "all"


def is_distilled(model: str) -> bool:
    return model == DISTILLED or model.startswith(WITHOUT)

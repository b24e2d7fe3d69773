"""What a model folder says of itself. Reading it needs no torch."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from alsonet.common.errors import InputError
from alsonet.common.records import StoredRecord
from alsonet.model.settings import Architecture
from alsonet.store.corpus import Vocabulary
from alsonet.store.model_folder import CONFIG, SKIPPED
from alsonet.store.recipes import Recipe


class ModelConfig(StoredRecord):
    """A model folder's `model.json`."""

    VERSION = 3  # version 2 has no distilled models, and version 1 has shorter recipes

    architecture: Architecture
    teacher_architecture: Architecture | None  # None: it is a teacher, or is distilled
    features: dict[str, Recipe]
    decode: dict[str, Any]  # for the decoders, which check it
    words: list[str]
    verbs: list[str]
    verb_forms: dict[str, list[str]] = Field(default_factory=dict)  # lemma -> its words
    has_neighbours: bool = False
    phrasebook_words: list[str] | None = None  # those beyond `words`; None: no phrasebook
    extra_clips: int = 0  # that gave only their captions to a distilled model's teacher

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for each in filter(None, [self.architecture, self.teacher_architecture]):
            if len(Vocabulary(self.words)) != each.vocabulary_size:
                raise ValueError("damaged, its words do not fit its architecture")
            if each.action_streams and len(self.verbs) != each.verb_count:
                raise ValueError("damaged, its verbs do not fit its architecture")
            if not self.features.keys() >= each.streams.keys():
                raise ValueError("damaged, its features do not fit its architecture")
            if each.network.layers != self.architecture.network.layers:
                raise ValueError("damaged, its teacher has another number of layers")
        known = set(self.words)
        if not all(forms and known.issuperset(forms) for forms in self.verb_forms.values()):
            raise ValueError("damaged, its verb forms are not among its words")
        return self


def read_config(folder: Path) -> ModelConfig:
    if (folder / SKIPPED).is_file():
        raise InputError(f"{folder}: not trained, {(folder / SKIPPED).read_text()}")
    if not (folder / CONFIG).is_file():
        cause = f"not a model folder, it has no {CONFIG}" if folder.exists() else "no such folder"
        if (plus := folder / "alsonet-plus").is_dir():
            cause += f"; did you mean {plus}?"
        raise InputError(f"{folder}: {cause}")
    return ModelConfig.load(folder / CONFIG)

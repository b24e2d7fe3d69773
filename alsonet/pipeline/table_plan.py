"""A table: which model each row decodes, how, and what it is compared with."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from alsonet.common.records import Record
from alsonet.decoding.settings import DecoderName, DecodeSettings
from alsonet.plus.texts import Ingredient
from alsonet.store.workspace import PLUS

# In place of a model. No variant can have such a name.
COMMONEST, RETRIEVAL = "baseline:commonest", "baseline:retrieval"
RETRIEVAL_TEXT = "baseline:retrieval-text"


class Row(Record):
    model: str
    decoder: DecoderName | None = None  # None: the model's own
    baseline: str | None = None  # None: the table's
    decode: dict[str, Any] = Field(default_factory=dict)  # replaces the model's own settings
    without: Ingredient | None = None  # what `alsonet-plus` is made again without

    @field_validator("decode")
    @classmethod
    def _valid_settings(cls, changes: dict[str, Any]) -> dict[str, Any]:
        return DecodeSettings.model_validate(changes).model_dump(exclude_unset=True)

    @model_validator(mode="after")
    def _only_plus_has_ingredients(self) -> Self:
        if self.without and self.model != PLUS:
            raise ValueError(f"`without` is for the model {PLUS}")
        return self


class Table(Record):
    baseline: str
    rows: dict[str, Row] = Field(min_length=1)

    @property
    def models(self) -> list[str]:
        """Those that have to be trained."""
        named = dict.fromkeys(row.model for row in self.rows.values())
        return [model for model in named if model not in (COMMONEST, RETRIEVAL, RETRIEVAL_TEXT)]

    def baseline_of(self, row: str) -> str:
        return self.rows[row].baseline or self.baseline

    @property
    def own_baselines(self) -> dict[str, str]:
        return {name: row.baseline for name, row in self.rows.items() if row.baseline}


class TablePlan(Table):
    seed: int
    row_files: dict[str, str]  # under `rows/`, for the rows whose file this table writes

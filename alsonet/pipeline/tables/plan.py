"""A table: which model each row decodes, how, and what it is compared with."""

import math
from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import Field, field_validator, model_validator

from alsonet.common.records import Record
from alsonet.decoding.settings import DecoderName, DecodeSettings, ParallelName
from alsonet.plus.texts import Ingredient
from alsonet.store.workspace import MAIN, PLUS, TEACHER, is_distilled

# In place of a model. No variant can have such a name.
COMMONEST, RETRIEVAL = "baseline:commonest", "baseline:retrieval"
RETRIEVAL_TEXT = "baseline:retrieval-text"


HEADLINE = "comparison"  # the table whose row `alsonet` is the pipeline's result
METRICS = {"bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "cider": "CIDEr"}
NUMBERS = {"comparison": 1, "ablation": 3, "paragraph": 4, "action_predictor": 5, "decoding": 6}
# What the rows of the paper's tables are called, where `params.yaml` has only a short key.
LABELS = {
    "commonest": "commonest caption",
    "ar": "teacher",
    "nacf": "NACF",
    "alsonet": "ALSO-Net",
    "alsonet-l2r-npd": "ALSO-Net with L2R-NPD",
    "intra": "intra-sequence loss",
    "inter": "inter-sequence loss",
    "intra-inter": "both losses",
    "vltint": "VLTinT",
    "vltint-ap": "VLTinT with predictor",
    "vltint-no-memory": "VLTinT without memory",
    "none": "no predictor",
    "appearance": "appearance alone",
    "motion": "motion alone",
    "both": "both streams",
    "printed": "Eq. 4 as printed",
    "npd-no-repeats": "NPD, repeats dropped (ours)",
    **{name: name.upper() for name in get_args(ParallelName)},
}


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

    @property
    def is_ours(self) -> bool:
        return self.model in (PLUS, RETRIEVAL_TEXT) or is_distilled(self.model)

    @property
    def meaning(self) -> str:
        """Rows that agree in this have the same captions, whatever their names."""
        usual = (
            "path"
            if is_distilled(self.model)
            else {TEACHER: "beam", PLUS: "consensus"}.get(self.model, "npd")
        )
        return repr((self.model, self.decoder or usual, self.decode, self.without))


class Table(Record):
    baseline: str
    rows: dict[str, Row] = Field(min_length=1)

    @property
    def models(self) -> list[str]:
        """Those that have to be trained."""
        named = dict.fromkeys(row.model for row in self.rows.values())
        return [model for model in named if model not in (COMMONEST, RETRIEVAL, RETRIEVAL_TEXT)]

    def trained_models(self, with_ours: bool) -> list[str]:
        return [model for model in self.models if with_ours or not Row(model=model).is_ours]

    def baseline_of(self, row: str) -> str:
        return self.rows[row].baseline or self.baseline

    @property
    def own_baselines(self) -> dict[str, str]:
        return {name: row.baseline for name, row in self.rows.items() if row.baseline}


class TablePlan(Table):
    seed: int
    score_names: dict[str, str] = Field(default_factory=dict)  # of some rows, for `dvc metrics`


def label_of(table: str, row: str) -> str:
    return LABELS.get(row, row) if table in NUMBERS else row


def headline_name(dataset: str) -> str:
    return f"Table {NUMBERS[HEADLINE]}, ALSO-Net ({dataset})"


def score_names(dataset: str, tables: Mapping[str, Table]) -> dict[str, dict[str, str]]:
    """Each table's rows as `dvc metrics diff` calls them. It sorts them, into the paper's order.

    A row that several tables have is named after the first, so that its change stands once.
    """
    names = {Row(model=MAIN).meaning: headline_name(dataset)}
    found: dict[str, dict[str, str]] = {table: {} for table in tables}
    for table in sorted(tables, key=lambda name: NUMBERS.get(name, math.inf)):
        title = f"Table {NUMBERS[table]}" if table in NUMBERS else f"Your table {table}"
        rows = tables[table].rows
        for number, (key, row) in enumerate(rows.items(), 1):
            if row.model in tables[table].trained_models(with_ours=False):
                place = f"{number:{len(str(len(rows)))}}"
                own = f"{title}, row {place}: {label_of(table, key)} ({dataset})"
                found[table][key] = names.setdefault(row.meaning, own)
    return found

"""All that only the files of earlier releases need. Each is converted here, as it is read."""

import re
from collections.abc import Mapping
from typing import Any

from alsonet.store.learned import caption_prints

PLUS, TEXT = {"model": "alsonet-plus"}, {"model": "baseline:retrieval-text"}
BASELINE_ROWS = {name: {"model": f"baseline:{name}"} for name in ("commonest", "retrieval")}
DISTILLED = {"alsonet-distilled": {"model": "alsonet-distilled"}}
STUDENT_PARTS = ("mixtures", "topics", "runners-up", "true-score", "extra-text")
DISTILLATION_ROWS = {
    **DISTILLED,
    "alsonet-plus": PLUS,
    "distilled-no-path": {"model": "alsonet-distilled", "decoder": "likeliest"},
    **{f"distilled-no-{part}": {"model": f"distilled-no-{part}"} for part in STUDENT_PARTS},
}
DISTILLED_ABLATION_ROWS = {
    "distilled-nacf": {"model": "distilled-no-additions"},
    "distilled-intra": {"model": "distilled-no-inter-action"},
    "distilled-inter": {"model": "distilled-no-intra-action"},
    "distilled-intra-inter": {"model": "distilled-no-action"},
    **DISTILLED,
}
OUR_BASELINES = {
    "comparison": ("alsonet", {"model": "alsonet"}),
    "latency": ("npd", {"model": "alsonet", "decoder": "npd"}),
}
INGREDIENTS = ("extra_text", "text_tower", "phrasebook")


def weight_name(name: str) -> str:
    """A model of format 1 has one decoder layer, whose weights stand directly under `decoder`."""
    return re.sub(r"^decoder\.(?=self_|cross_|expand|contract)", "decoder.layers.0.", name)


def cider_scale(stored: float, is_from_text: bool) -> float:
    """One that learned from text alone, and checks no words, may hold a scale of no video."""
    return 1 if is_from_text else stored


def with_prints(clip: Mapping[str, Any]) -> Mapping[str, Any]:
    """Texts of version 1 know a clip only by its name."""
    return {"prints": caption_prints([clip.get("name", "")], clip["captions"]), **clip}


def upgraded_params(params: Any) -> Any:
    """Up to version 3, the paper's `comparison` and `latency` also had the rows of our models."""
    if not isinstance(params, dict) or params.get("format_version", 3) != 3:
        return params
    tables = dict(params.get("tables") or {}) if "format_version" in params else _version_3(params)
    for name, (baseline, row) in OUR_BASELINES.items():
        if "rows" in (table := tables.get(name) or {}):
            ours = {key: each for key, each in table["rows"].items() if _is_ours(each)}
            tables[name] = table | {
                "rows": {k: r for k, r in table["rows"].items() if k not in ours}
            }
            tables[f"our_{name}"] = {"baseline": baseline, "rows": {baseline: row} | ours}
    return params | {"format_version": 4, "tables": tables}


def _is_ours(row: Any) -> bool:
    return isinstance(row, dict) and row.get("model") in (
        *PLUS.values(),
        *TEXT.values(),
        *DISTILLED,
    )


def _version_3(params: dict[str, Any]) -> dict[str, Any]:
    """The tables of a `params.yaml` with no version, which lacks some rows and some tables."""
    tables = dict(params.get("tables") or {})
    if "rows" in (table := tables.get("comparison") or {}):
        rows = BASELINE_ROWS | {"retrieval-text": TEXT} | table["rows"] | DISTILLED
        tables["comparison"] = table | {"rows": rows}
    if "rows" in (table := tables.get("consensus") or {}):
        added = {f"no-{part.replace('_', '-')}": PLUS | {"without": part} for part in INGREDIENTS}
        over = {"baseline": "alsonet-plus"} if "alsonet-plus" in table["rows"] else {}
        added = {name: row | over for name, row in (added | {"retrieval-text": TEXT}).items()}
        tables["consensus"] = table | {"rows": table["rows"] | added | table["rows"]}
    if "rows" in (table := tables.get("latency") or {}):
        tables["latency"] = table | {"rows": table["rows"] | DISTILLED}
    tables.setdefault("distillation", {"baseline": "alsonet-distilled", "rows": DISTILLATION_ROWS})
    ablation = {"baseline": "distilled-nacf", "rows": DISTILLED_ABLATION_ROWS}
    tables.setdefault("distilled_ablation", ablation)
    return tables

"""Results as tables of plain text, whatever they are then written in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from alsonet.pipeline.report.examples import Examples
from alsonet.store.model_folder import handful_note

Results = Mapping[str, Mapping[str, Any]]

PAPER = yaml.safe_load(Path(__file__).with_name("paper.yaml").read_text())
TITLES = {
    "comparison": "Comparison (the paper's Tables 1 and 2)",
    "ablation": "Ablation (Table 3)",
    "distilled_ablation": "The same ablation with distilled targets (not in the paper)",
    "action_predictor": "What the action predictor sees (Table 5)",
    "paragraph": "The action predictor in a paragraph captioner (Table 4)",
    "decoding": "Decoders (Table 6)",
    "lambda2": "Weight of the alignment losses, lambda2 (Fig. 5)",
    "consensus": "What alsonet-plus adds (not in the paper)",
    "distillation": "What alsonet-distilled owes to each ingredient (not in the paper)",
    "latency": "Latency at one clip a call (Table 6, Fig. 6)",
}
HEADINGS = {
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "cider_std": "CIDEr SD",
    "bleu4_diff": "BLEU-4 gain",
    "cider_diff": "CIDEr gain",
    "div2": "Div@2",
    "r4": "R@4",
    "fragments": "Fragments %",
    "average_length": "Length",
    "vocabulary_usage": "Vocab. %",
    "latency_ms": "Median, ms",
    "latency_ms_q1": "First quartile",
    "latency_ms_q3": "Third quartile",
    "seeds": "Seeds",
}
EXTRA_HEADINGS = {
    "ablation": {"repeats": "Repeats %"},
    "distilled_ablation": {"repeats": "Repeats %"},
    "consensus": {"novel": "Novel %", "nouns": "Nouns", "noun_precision": "Noun precision %"},
    "distillation": {
        "repeats": "Repeats %",
        "nouns": "Nouns",
        "noun_precision": "Noun precision %",
    },
    "action_predictor": {"verb_p5": "Verb P@5", "verb_map": "Verb mAP"},
    "decoding": {"bleu1": "BLEU-1", "bleu2": "BLEU-2", "bleu3": "BLEU-3"},
}
ABSENT = "-"
WITH_INTERVAL = ("bleu4", "cider", "bleu4_diff", "cider_diff")  # more would not fit a page


@dataclass(frozen=True)
class TextTable:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    numeric: bool = True


def results_table(
    dataset: str,
    name: str,
    results: Results,
    backbones: Mapping[str, str],
    baseline: str | None,
    own_baselines: Mapping[str, str] | None = None,
) -> TextTable:
    """`own_baselines` are those of the rows that do not use the table's."""
    headings = HEADINGS | EXTRA_HEADINGS.get(name, {})
    metrics = [metric for metric in headings if any(metric in row for row in results.values())]
    header = ["Row", *(headings[metric] for metric in metrics)]
    rows = [[row, *(cell(values, m) for m in metrics)] for row, values in results.items()]

    if quoted := PAPER.get(dataset, {}).get(name):
        header.append("Paper, quoted: " + ("ms" if name == "latency" else "B-4 / M / R / C"))
        for row in rows:
            row.append(" / ".join(str(value or ABSENT) for value in quoted.get(row[0], [None])))
    note = f"{_note(name, results, baseline, own_baselines or {})} {features_note(backbones)}"
    return TextTable(name, TITLES.get(name, name), header, rows, note)


def features_note(backbones: Mapping[str, str]) -> str:
    return f"Features: {'; '.join(f'{name}, {source}' for name, source in backbones.items())}."


def row_notes(results: Results) -> list[str]:
    """What a reader must know of the references, and of the rows' training data."""
    rows, notes = results.values(), list[str]()
    if sizes := [row["clips"] for row in rows if "clips" in row]:
        notes += filter(None, [handful_note(sizes[0])])
    if copies := [row["copies_left_out"] for row in rows if "copies_left_out" in row]:
        notes.append(f"{copies[0]:.0f} test clip(s) are left out, as copies of clips seen earlier.")
    if shares := [row["model_labelled"] for row in rows if "model_labelled" in row]:
        notes.append(f"The references are model-labelled: a model wrote {shares[0]:.0f}% of them.")
    if shares := [row["reference_fragments"] for row in rows if "fragments" in row]:
        notes.append(f"Of the references, {shares[0]:.1f}% are fragments.")
    if counts := {n: row["extra_clips"] for n, row in results.items() if "extra_clips" in row}:
        more = f"{max(counts.values()):,.0f} more training clips, which have no input"
        notes.append(f"Extra text: {', '.join(counts)} also had the captions of {more}.")
    return notes


def captions_table(examples: Examples) -> TextTable:
    models = list(examples.examples[0].traces)
    rows = [
        [each.clip, *(" ".join(each.traces[model].words) for model in models), each.references[0]]
        for each in examples.examples
    ]
    header = ["Clip", *models, "A reference"]
    return TextTable("captions", "Captions of some test clips", header, rows, numeric=False)


def cell(values: Mapping[str, Any], metric: str) -> str:
    """A value, with its interval if it has one."""
    if metric not in values:
        return ABSENT
    form = "+.1f" if metric.endswith("_diff") else "d" if metric == "seeds" else ".1f"
    text = format(values[metric], form)
    if metric in WITH_INTERVAL and f"{metric}_low" in values:
        text += f" [{values[f'{metric}_low']:{form}}, {values[f'{metric}_high']:{form}}]"
    return text


def _note(
    name: str, results: Results, baseline: str | None, own_baselines: Mapping[str, str]
) -> str:
    if name == "latency":
        return "From features, warm, rescoring included."
    over = [f"over the row {baseline}"] if baseline else []
    for other in dict.fromkeys(own_baselines.values()):
        rows = [row for row, own in own_baselines.items() if own == other]
        over.append(f"for {', '.join(rows)} over {other}")
    seeds = max(values.get("seeds", 1) for values in results.values())
    sentences = [
        f"Means of {seeds} seeds. Brackets hold 95% bootstrap intervals over seeds and test clips."
        if seeds > 1
        else "Brackets hold 95% bootstrap intervals over test clips, for one training seed.",
        f"Gains are paired, {', or '.join(over)}.",
    ]
    if name == "comparison" and "retrieval" in results:
        sentences.append("commonest and retrieval pick whole training captions, with no network.")
    sentences += row_notes(results)
    sentences += [
        f"{key} is skipped: {v['skipped']}." for key, v in results.items() if "skipped" in v
    ]
    with_verbs = [values for values in results.values() if "frequency_verb_p5" in values]
    if name == "action_predictor" and with_verbs:
        p5, mean_ap = (cell(with_verbs[0], f"frequency_verb_{key}") for key in ("p5", "map"))
        sentences.append(f"Verb frequencies alone give P@5 {p5} and mAP {mean_ap}.")
    return " ".join(sentences)


def for_terminal(results: Results, metrics: Sequence[str]) -> str:
    import pandas as pd

    shown = [metric for metric in metrics if any(metric in row for row in results.values())]
    columns = {HEADINGS[m]: [cell(values, m) for values in results.values()] for m in shown}
    return str(pd.DataFrame(columns, list(results)).to_string())

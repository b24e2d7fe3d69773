"""Results as tables of plain text, whatever they are then written in."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from alsonet.pipeline.report.examples import Example
from alsonet.pipeline.tables.plan import METRICS, label_of
from alsonet.store.model_folder import handful_note

Results = Mapping[str, Mapping[str, Any]]

PAPER = yaml.safe_load(Path(__file__).with_name("paper.yaml").read_text())
PAPER_NAMES = {
    "msvd": "MSVD",
    "msrvtt": "MSR-VTT",
    "vatex": "VATEX",
    "activitynet": "ActivityNet",
    "youcook2": "YouCookII",
}
LARGEST = ("msrvtt", "activitynet")  # of the datasets on which the paper has its ablations
PAPER_TABLES = {
    "comparison": "Tables 1 and 2: ALSO-Net and its baselines",
    "ablation": "Table 3: skeleton tags and the action predictor",
    "paragraph": "Table 4: the action predictor in a paragraph captioner",
    "action_predictor": "Table 5: what the action predictor sees",
    "decoding": "Table 6: decoders",
    "lambda2": "The scores of Fig. 5: the weight of the alignment losses",
    "latency": "The times of Fig. 6: one clip a call",
}
TITLES = PAPER_TABLES | {
    "our_comparison": "Our own models (not in the paper)",
    "consensus": "What alsonet-plus adds (not in the paper)",
    "distillation": "What alsonet-distilled owes to each ingredient (not in the paper)",
    "distilled_ablation": "Table 3 again, with distilled targets (not in the paper)",
    "our_latency": "The times of our own models, at one clip a call (not in the paper)",
}
HEADINGS = METRICS | {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "cider_std": "CIDEr SD",
    "bleu4_diff": "BLEU-4 gain",
    "cider_diff": "CIDEr gain",
    "div2": "Div@2",
    "r4": "R@4",
    "verb_p5": "Verb P@5",
    "verb_map": "Verb mAP",
    "fragments": "Fragments %",
    "repeats": "Repeats %",
    "novel": "Novel %",
    "nouns": "Nouns",
    "noun_precision": "Noun precision %",
    "average_length": "Length",
    "latency_ms": "ms",
    "latency_ms_q1": "First quartile",
    "latency_ms_q3": "Third quartile",
    "seeds": "Seeds",
}
SHORT_HEADINGS = {f"bleu{n}": f"B-{n}" for n in range(1, 5)} | {"meteor": "M", "rouge_l": "R"}
SCORES = (*METRICS, "cider_diff")
WITHOUT_ROUGE = ("bleu4", "meteor", "cider", "cider_diff")
TIMES = ("latency_ms", "latency_ms_q1", "latency_ms_q3")
# Each table's columns. The paper's have the paper's, and the files under `metrics/` have the rest.
COLUMNS = {
    "comparison": SCORES,
    "ablation": WITHOUT_ROUGE,
    "paragraph": (*SCORES, "div2", "r4"),
    "action_predictor": (*WITHOUT_ROUGE, "verb_p5", "verb_map"),
    "decoding": ("bleu1", "bleu2", "bleu3", *SCORES, "latency_ms"),
    "lambda2": SCORES,
    "latency": TIMES,
    "our_latency": TIMES,
    "consensus": (*SCORES, "fragments", "novel", "nouns", "noun_precision"),
    "distillation": (*SCORES, "fragments", "repeats", "nouns", "noun_precision"),
}
OTHER_COLUMNS = (*SCORES, "bleu4_diff", "fragments", "repeats", "average_length")
TICKS = {"Skeleton": "skeleton", "Intra": "intra", "Inter": "inter", "AP": "action"}  # Table 3's
TICK, ABSENT = "\N{CHECK MARK}", "-"
WITH_INTERVAL = ("cider", "bleu4_diff", "cider_diff")  # more would not fit a page


@dataclass(frozen=True)
class TextTable:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    numeric: bool = True
    groups: Sequence[tuple[str, int]] = ()  # a heading over so many columns, for all of them

    def of_dataset(self, dataset: str) -> "TextTable":
        """For a page that has several."""
        return replace(self, name=f"{dataset}-{self.name}", title=f"{dataset}. {self.title}")


def results_table(
    dataset: str,
    name: str,
    results: Results,
    backbones: Mapping[str, str],
    baseline: str | None,
    own_baselines: Mapping[str, str] | None = None,
    parts: Mapping[str, Container[str]] | None = None,
) -> TextTable:
    """`own_baselines` are those of the rows that do not use the table's.

    `parts` are the losses that each row's model has, which Table 3 ticks.
    """
    metrics = [m for m in COLUMNS.get(name, OTHER_COLUMNS) if any(m in r for r in results.values())]
    source, quoted = quoted_rows(dataset, name)
    theirs = [metric for metric in metrics if any(metric in row for row in quoted.values())]
    ticks = TICKS if parts else {}
    headings = HEADINGS | (SHORT_HEADINGS if name in PAPER_TABLES else {})
    header = ["Row", *ticks, *(headings[metric] for metric in [*metrics, *theirs])]
    rows = [
        [
            label_of(name, row),
            *(TICK * (loss in (parts or {}).get(row, ())) for loss in ticks.values()),
            *(cell(values, metric) for metric in metrics),
            *(cell(quoted.get(row, {}), metric) for metric in theirs),
        ]
        for row, values in results.items()
    ]
    groups = [
        ("", 1 + len(ticks)),
        ("Ours", len(metrics)),
        (f"The paper on {source}, quoted", len(theirs)),
    ]
    note = f"{_note(name, results, baseline, own_baselines or {})} {features_note(backbones)}"
    return TextTable(name, TITLES.get(name, name), header, rows, note, True, groups * bool(theirs))


def quoted_rows(dataset: str, table: str) -> tuple[str, dict[str, dict[str, float]]]:
    """The paper's, and their dataset: the one that ours is a part of, or else its largest."""
    for source in (dataset.split("-")[0], *LARGEST):
        if rows := PAPER.get(source, {}).get(table):
            metrics = ["latency_ms"] if table == "latency" else [*METRICS, "latency_ms"]
            times = PAPER[source]["latency"] if table == "decoding" else {}
            values = {
                row: zip(metrics, own + times.get(row, []), strict=False)
                for row, own in rows.items()
            }
            return PAPER_NAMES[source], {
                row: {m: v for m, v in own if v} for row, own in values.items()
            }
    return "", {}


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
    if counts := {n: row["extra_clips"] for n, row in results.items() if "extra_clips" in row}:
        more = f"{max(counts.values()):,.0f} more training clips, which have no input"
        notes.append(f"Extra text: {', '.join(counts)} also had the captions of {more}.")
    return notes


def captions_table(examples: Sequence[Example]) -> TextTable:
    models = list(examples[0].traces)
    rows = [
        [each.clip, *(" ".join(each.traces[model].words) for model in models), each.references[0]]
        for each in examples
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
    if name.endswith("latency"):
        return "The median over clips in milliseconds, from features, warm, rescoring included."
    over = [f"over {label_of(name, baseline)}"] if baseline else []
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
        sentences.append("The rows above the teacher pick whole training captions.")
    if name == "decoding" and "repeats" in results.get("npd", ()):
        share = results["npd"]["repeats"]
        sentences.append(f"Of NPD's captions, {share:.0f}% have a word twice in a row.")
    if name == "decoding" and any("latency_ms" in values for values in results.values()):
        sentences.append("A time is the median for one clip; the paper's are of a GPU.")
    if name in PAPER_TABLES:
        sentences.append("B is BLEU, M is METEOR, and R is ROUGE-L.")
    sentences += row_notes(results)
    shares = [own["reference_fragments"] for own in results.values() if "fragments" in own]
    if shares and "fragments" in COLUMNS.get(name, OTHER_COLUMNS):
        sentences.append(f"Of the references, {shares[0]:.1f}% are fragments.")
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

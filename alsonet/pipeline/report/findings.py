"""Each finding of the paper beside our measurement of it, with a verdict by one rule."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from alsonet.pipeline.paths import SAMPLES
from alsonet.pipeline.report.tables import ABSENT, Results, TextTable, quoted_rows

GAINS = (
    "Gains are in CIDEr. The paper's is quoted for the dataset that ours is a part of, or else for"
    " MSR-VTT or ActivityNet."
)
NO_VERDICT = f"{GAINS} A verdict needs real video and several seeds."
RULE = (
    f"{GAINS} A finding shows if our 95% interval lies on the paper's side of 0,"
    " and is reversed if it lies on the other side. If the interval holds 0, the finding does not"
    " show when the paper's gain lies outside it, and is too small to tell when that lies inside."
    " The table then estimates how many test clips would make the interval as narrow as the paper's"
    " gain; more seeds may be needed too. Generated clips and single seeds get no verdict."
)


class Finding(NamedTuple):
    change: str
    table: str
    row: str
    over: str


FINDINGS = [
    Finding("ALSO-Net in place of NACF (Tables 1, 2)", "comparison", "alsonet", "nacf"),
    Finding("The intra-sequence loss (Table 3)", "ablation", "intra", "nacf"),
    Finding("The inter-sequence loss", "ablation", "inter", "nacf"),
    Finding("Both of those losses", "ablation", "intra-inter", "nacf"),
    Finding("The action predictor (Table 5)", "action_predictor", "both", "none"),
    Finding("The predictor, on appearance alone", "action_predictor", "appearance", "none"),
    Finding("The predictor, on motion alone", "action_predictor", "motion", "none"),
    Finding("Fewer passes, but rescoring: npd in place of mp (Table 6)", "decoding", "npd", "mp"),
    Finding("More passes: l2r-npd in place of npd (Table 6)", "decoding", "l2r-npd", "npd"),
    Finding("A lambda2 of 1.0 in place of 0.2 (Fig. 5)", "lambda2", "1.0", "0.2"),
    Finding("The predictor in a paragraph captioner (Table 4)", "paragraph", "vltint-ap", "vltint"),
]


class Gain(NamedTuple):
    value: float
    low: float
    high: float
    clips: int | None  # None: the table does not record them
    seeds: int


class Measured(NamedTuple):
    """A table's rows, and the baseline of each."""

    results: Results
    baselines: Mapping[str, str]

    def gain(self, row: str, over: str) -> Gain | None:
        """None unless the table has paired these two rows, either way round."""
        for own, other, sign in ((row, over, 1), (over, row, -1)):
            values = self.results.get(own, {})
            if self.baselines.get(own) == other and "cider_diff_low" in values:
                low, high = sorted(sign * values[f"cider_diff_{end}"] for end in ("low", "high"))
                counts = values.get("clips"), values.get("seeds", 1)
                return Gain(sign * values["cider_diff"], low, high, *counts)
        return None


class Measurement(NamedTuple):
    """One finding on one dataset."""

    change: str
    on: str
    ours: Gain
    paper: float | None
    verdict: str  # empty where the evidence allows none


def paper_gain(finding: Finding, dataset: str) -> float | None:
    if rows := quoted_rows(dataset, finding.table)[1]:
        return round(rows[finding.row]["cider"] - rows[finding.over]["cider"], 1)
    return None


def verdict(ours: Gain, paper: float | None) -> str:
    """Where the paper gives no size, it claims some gain."""
    if ours.low > 0 or ours.high < 0:
        return "Shows" if ours.value * (paper or 1) > 0 else "Reversed"
    if not paper or not ours.low <= paper <= ours.high:
        return "Does not show"
    needed = float(f"{(ours.clips or 1) * ((ours.high - ours.low) / paper) ** 2:.2g}")
    unit = "clips" if ours.clips else "times as many clips"
    return f"Too small to tell: it needs about {needed:,.0f} {unit}"


def measurements(datasets: Mapping[str, Mapping[str, Measured]]) -> list[Measurement]:
    """From each dataset's tables, by their names."""
    found = []
    for finding in FINDINGS:
        for dataset, tables in datasets.items():
            table = tables.get(finding.table)
            if table and (ours := table.gain(finding.row, finding.over)):
                paper = paper_gain(finding, dataset)
                judged = verdict(ours, paper) if ours.seeds > 1 and dataset not in SAMPLES else ""
                found.append(Measurement(finding.change, dataset, ours, paper, judged))
    return found


def findings_table(found: Sequence[Measurement]) -> TextTable:
    header = ["What is tried", "On", "Seeds", "The paper's gain, quoted", "Our gain"]
    has_verdict, rows = any(each.verdict for each in found), []
    for change, alike in groupby(found, lambda each: each.change):
        for number, (_, on, ours, paper, judged) in enumerate(alike):
            gain = f"{ours.value:+.1f} [{ours.low:+.1f}, {ours.high:+.1f}]"
            row = [
                change * (number == 0),
                on,
                str(ours.seeds),
                ABSENT if paper is None else f"{paper:+.1f}",
                gain,
            ]
            rows.append(row + [judged or ABSENT] * has_verdict)
    note = RULE if has_verdict else NO_VERDICT
    return TextTable(
        "findings",
        "The paper's findings",
        header + ["Verdict"] * has_verdict,
        rows,
        note,
        numeric=False,
    )

"""The verdicts on the paper's findings."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from project import ROOT

from alsonet.pipeline.report.findings import (
    FINDINGS,
    Gain,
    Measured,
    findings_table,
    measurements,
    paper_gain,
    verdict,
)
from alsonet.pipeline.report.tables import TICK
from scripts.results import write_page

BY_ROW = {(finding.table, finding.row): finding for finding in FINDINGS}


@pytest.mark.parametrize(
    ("low", "high", "paper", "expected"),
    [
        (0.1, 2, 1.6, "Shows"),
        (-3, -1, -2.1, "Shows"),
        (-3, -1, 5, "Reversed"),
        (1, 3, -4.4, "Reversed"),
        (-0.5, 1.1, 1.6, "Does not show"),
        (-0.5, 1.1, -0.7, "Does not show"),
        (-0.5, 1.1, None, "Does not show"),
        (-3, -1, None, "Reversed"),
        (0, 0, 0.5, "Does not show"),
        (-4, 6, 2.5, "Too small to tell: it needs about 1,600 clips"),
    ],
)
def test_the_verdict_follows_from_the_interval_and_the_papers_gain(low, high, paper, expected):
    assert verdict(Gain((low + high) / 2, low, high, clips=100, seeds=1), paper) == expected


def test_with_the_clips_that_it_needs_an_interval_is_as_narrow_as_the_papers_gain():
    def interval(clips):
        means = np.random.default_rng(0).normal(1, 30, (1000, clips)).mean(1)
        return np.percentile(means, [2.5, 97.5])

    said = verdict(Gain(1, *interval(100), clips=100, seeds=1), 2)
    low, high = interval(int(re.search(r"[\d,]+", said)[0].replace(",", "")))
    assert high - low == pytest.approx(2, rel=0.1)


def test_the_papers_gain_is_that_of_the_same_dataset_or_else_msr_vtts():
    finding = BY_ROW["decoding", "npd"]
    sizes = [paper_gain(finding, name) for name in ("msvd-clips", "msrvtt", "mine")]
    assert sizes == [11.9, 5.0, 5.0]
    assert paper_gain(BY_ROW["lambda2", "1.0"], "msvd") is None


def test_a_gain_is_turned_round_where_the_table_has_the_other_baseline():
    mp = {"cider_diff": -3, "cider_diff_low": -5, "cider_diff_high": -2, "clips": 50, "seeds": 3}
    results = {"mp": mp, "npd": {"clips": 50}, "l2r-npd": {"skipped": "for some reason"}}
    tables = {"decoding": Measured(results, dict.fromkeys(results, "npd"))}
    (row,) = findings_table(measurements({"msvd": tables})).rows
    assert row[1:] == ["msvd", "3", "+11.9", "+3.0 [+2.0, +5.0]", "Shows"]
    assert measurements({"msvd": {"decoding": Measured(results, {"mp": "ef"})}}) == []


def test_each_finding_names_rows_that_the_pipeline_pairs():
    tables = yaml.safe_load((ROOT / "params.yaml").read_text())["tables"]
    for _, table, *rows in (each for each in FINDINGS if each.table != "paragraph"):
        assert tables[table]["baseline"] in rows and set(rows) <= tables[table]["rows"].keys()


@pytest.mark.parametrize(("dataset", "seeds"), [("sample", 3), ("msvd", 1)])
def test_generated_clips_and_single_seeds_get_no_verdict(dataset, seeds):
    mp = {"cider_diff": -3, "cider_diff_low": -5, "cider_diff_high": -2, "seeds": seeds}
    table = findings_table(
        measurements({dataset: {"decoding": Measured({"mp": mp}, {"mp": "npd"})}})
    )
    assert table.rows[0][-1] == "+3.0 [+2.0, +5.0]" and "Verdict" not in table.header


def test_the_page_of_real_results_needs_only_the_committed_files(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "metrics", tmp_path / "metrics")
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    write_page()
    page = Path("reports/_real/index.html").read_text()
    assert page.index("data:image/png") < page.index("<table")
    cider = json.loads(Path("metrics/msvd-clips/seeds.json").read_text())["alsonet"]["cider"]
    assert f"<td>{cider:.1f} [" in page and "sample" not in re.sub("base64,[^>]*", "", page)
    ablation = page.partition('id="msvd-clips-ablation"')[2].partition("</table>")[0]
    assert [row.count(TICK) for row in ablation.split("<tr>")[3:]] == [0, 2, 2, 3, 4]

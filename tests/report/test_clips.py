"""The list of test clips, as CSV and in a browser."""

import csv
import io
import os
import re
import shutil
import subprocess
from html import escape

import pytest

from alsonet.report.writers import ClipSheet, RowClips, to_csv, to_page
from alsonet.store.examples import Examples

AWKWARD = "</script><!-- <img src=x onerror=document.write(1)> &amp;"
SHEET = ClipSheet(
    clips=["-a", "b", AWKWARD],
    references=[["=1+1", "x"], ["y"], [AWKWARD]],
    frames=[None] * 3,
    tables={
        "mine": {
            "2": RowClips(["@one", "two", "three"], [10, 20, 30], "2"),
            "1": RowClips(["four", "five", AWKWARD], [5, 50, 31], "2"),
        }
    },
)


def test_the_csv_has_each_gain_and_no_formula():
    assert list(csv.reader(io.StringIO(to_csv(SHEET, "mine"))))[:2] == [
        ["clip", "2", "2 CIDEr", "1", "1 CIDEr", "1 over 2", "references"],
        ["'-a", "'@one", "10.00", "four", "5.00", "-5.00", "'=1+1 | x"],
    ]


def test_a_browser_sorts_the_clips_by_gain_and_keeps_captions_as_text(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    about = Examples(backbones={}, clip_counts={"test": 3}, examples=[])
    (tmp_path / "page.html").write_text(to_page("mine", [], {}, about, tmp_path, SHEET))
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --dump-dom"
    flags += " --disable-component-update --disable-sync" + " --no-sandbox" * (os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path}/own", tmp_path / "page.html"]
    page = subprocess.run(command, capture_output=True, text=True, timeout=100).stdout
    text = escape(AWKWARD)
    assert re.findall("<h3>(.*?) <span", page) == ["b", text, "-a"]
    assert (page.count(text), page.count("<img")) == (3, 0)
    assert "3 clips: 2 better, 1 worse, 0 the same. Mean gain of CIDEr: +8.7." in page

"""The list of test clips, as CSV and in a browser."""

import csv
import io
import re
from html import escape

from browser import shown

from alsonet.pipeline.report.writers import ClipSheet, Page, RowClips, to_csv, to_page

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
    (tmp_path / "page.html").write_text(to_page(Page("mine", [], [], sheet=SHEET)))
    page = shown(tmp_path / "page.html")
    text = escape(AWKWARD)
    assert re.findall("<h3>(.*?) <span", page) == ["b", text, "-a"]
    assert (page.count(text), page.count("<img")) == (3, 0)
    assert "3 clips: 2 better, 1 worse, 0 the same. Mean gain of CIDEr: +8.7." in page

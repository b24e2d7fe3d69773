"""The scores in the README and the docs are those of the files under `metrics/`, and links work."""

import json
import re
from pathlib import Path

import pytest

from scripts.results import findings_as_markdown

ROOT = Path(__file__).parents[1]
SCORE = r"(?<![\w.])[-+]?\d+\.\d(?![\w]|\.\d)"
WITH_INTERVAL = rf"({SCORE})\** \[({SCORE}), ({SCORE})\]"
NO_SCORE = (
    r"(?:Eq\.|Fig\.|alpha`?|lambda2`?|pycocoevalcap)(?: of)? [\d.]+"
    r"|[\d.]+ (?:minutes|ms)|[\d.]+%(?=.*quoted)"
)
FINDINGS = "results.md", "The paper's findings"


def sections_of(page):
    parts = re.split(r"^#+ (.*)\n", page.read_text(), flags=re.M)
    return {(page.name, title): text for title, text in zip(parts[1::2], parts[2::2], strict=True)}


def scores_in(text):
    """Every figure with one decimal place, unless it is a setting, a time or the paper's."""
    ours = re.sub(r"[^.\n]*[Tt]he paper(?:'s gain| reports).*?\.(?:\s|$)", "", text)
    return re.findall(SCORE, re.sub(NO_SCORE, "", ours))


def sections_with_scores():
    for page in sorted((ROOT / "docs").glob("*.md")):
        for name, text in sections_of(page).items():
            # Each line by itself, but a table whole if its header names CIDEr.
            parts = re.findall(r"^\|.*CIDEr.*\n\| --- .*\n(?:\|.*\n)+|.+", text, re.M)
            scored = [part for part in parts if "CIDEr" in part or page.stem == "results"]
            if name != FINDINGS and any(map(scores_in, scored)):
                yield name, text


def rows_in(value, name=""):
    if isinstance(value, dict):
        yield name, {key: each for key, each in value.items() if isinstance(each, int | float)}
        for key, each in value.items():
            yield from rows_in(each, key)


def rows_for(line, named_rows):
    """A table's line that starts with a row's name shows that row's scores, and any row's gain."""
    names = re.findall(r"`(.+?)`", " ".join(line.split("|")[1:3]))
    own = [row for name, row in named_rows if name in names]
    gains = [{key: row[key] for key in row if "_diff" in key} for _, row in named_rows]
    return own + gains if own else [row for _, row in named_rows]


def rounds_to(recorded, shown):
    return all(abs(r - float(s)) < 0.0501 for r, s in zip(recorded, shown, strict=True))


def unfounded(text, rows):
    """A score with an interval must be one row's, with that row's interval."""
    ends = ("", "_low", "_high")
    intervals = [[r[k + end] for end in ends] for r in rows for k in r if f"{k}_low" in r]
    intervals += [[-value, -high, -low] for value, low, high in intervals]  # a gain, turned round
    values = [[value] for row in rows for value in row.values()]
    shown = [(each, intervals) for each in re.findall(WITH_INTERVAL, text)]
    shown += [((each,), values) for each in scores_in(re.sub(WITH_INTERVAL, "", text))]
    return [each[0] for each, known in shown if not any(rounds_to(k, each) for k in known)]


SECTIONS = dict(sections_with_scores())


@pytest.mark.parametrize("name", sorted(SECTIONS), ids=": ".join)
def test_a_sections_scores_are_in_the_files_that_it_names(name):
    files = [ROOT / path for path in re.findall(r"`(metrics/\S+\.json)`", SECTIONS[name])]
    rows = [row for file in files for row in rows_in(json.loads(file.read_bytes()))]
    for line in SECTIONS[name].splitlines():
        assert unfounded(line, rows_for(line, rows)) == []


def test_a_changed_score_or_another_rows_interval_is_noticed():
    rows = [{"cider": 27.44, "cider_low": 25, "cider_high": 30}, {"cider": 41.2}]
    assert unfounded("It has **27.4** [25.0, 30.0], and the teacher 41.2.", rows) == []
    assert unfounded("It has 27.5. The paper reports 1.6.", rows) == ["27.5"]
    assert unfounded("The teacher has 41.2 [25.0, 30.0].", rows) == ["41.2"]


def test_scores_under_the_wrong_name_are_noticed():
    rows = list(rows_in({"nacf": {"cider": 27.4}, "alsonet": {"cider": 28.0}}))
    right, wrong = "| `nacf` | 27.4 |", "| `nacf` | 28.0 |"
    assert unfounded(right, rows_for(right, rows)) == []
    assert unfounded(wrong, rows_for(wrong, rows)) == ["28.0"]


def test_the_readme_only_repeats_scores_of_the_results():
    headline = sections_of(ROOT / "README.md")["README.md", "Results on real video"]
    repeated = set(scores_in(headline))
    assert repeated and repeated <= set(scores_in((ROOT / "docs/results.md").read_text()))


def test_the_findings_are_those_that_the_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    _title, table_and_rule = findings_as_markdown().split("\n\n", 1)
    assert table_and_rule in sections_of(ROOT / "docs/results.md")[FINDINGS]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []

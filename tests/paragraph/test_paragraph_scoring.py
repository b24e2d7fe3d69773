import json

import pytest
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.paragraph.corpus import as_prediction, as_reference, repetition


def score(folder, results, *references):
    (folder / "submission.json").write_text(json.dumps(results))
    words = ["score", "--paragraphs", "--json", folder / "submission.json", "--references"]
    return CliRunner().invoke(app, list(map(str, [*words, *references])), catch_exceptions=False)


def submission(paragraphs):
    return {"results": {v: [{"sentence": s} for s in found] for v, found in paragraphs.items()}}


def test_only_references_get_a_space_before_their_full_stops():
    assert as_prediction(["A man, running.", " He stops ."]) == "a man, running. he stops ."
    assert as_reference("A man, running.\n He stops.") == "a man, running . he stops ."


def test_div2_and_r4_count_inside_sentences():
    first = ["A b, c d e .", "a b c d."]  # 9 words, 4 distinct pairs; 3 runs of four, 1 repeated
    found = repetition([first, ["x ."]])
    assert found == pytest.approx({"div2": 100 * 4 / 9 / 2, "r4": 100 / 3 / 2})


@pytest.mark.usefixtures("no_paraphrases")
def test_a_missing_video_counts_as_empty_and_an_unknown_one_is_reported(tmp_path):
    references = {"v_v_aaaaaaaaa": "A man runs. He falls down.", "v_bbbbbbbbbbb": "Dogs swim far."}
    (tmp_path / "test_para.json").write_text(json.dumps(references))
    results = submission({"v_aaaaaaaaa": ["a man runs .", "he falls down ."], "other": ["x"]})
    result = score(tmp_path, results, tmp_path / "test_para.json")
    assert json.loads(result.stdout)["rouge_l"] == pytest.approx(50)
    assert json.loads(result.stdout)["cider"] == pytest.approx(500)
    assert "1 videos have no references" in result.stderr
    assert "1 missing videos count as empty" in result.stderr


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ({"v_a": ["x"]}, "lacks 'results'"),
        ({"results": {"v_a": [{"sentence": None}]}}, "not a submission's layout"),
        (submission({"v_a": ["x"], "a": ["x"]}), "a second paragraph for 'a'"),
        (submission({"z": ["x"]}), "none of its videos"),
    ],
)
def test_a_bad_submission_gives_one_line(tmp_path, results, cause):
    (tmp_path / "para.json").write_text('{"v_a": "A man."}')
    result = score(tmp_path, results, tmp_path / "para.json")
    assert (result.exit_code, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)


@pytest.mark.slow
@pytest.mark.usefixtures("shared_meteor")
def test_one_annotator_against_the_other_scores_as_in_vltints_evaluator(real_data, tmp_path):
    folder = real_data / "annotations/activitynet"
    videos = json.loads((folder / "anet_entities_test_1.json").read_text())
    spaced = {v: [s.replace(".", " .") for s in each["sentences"]] for v, each in videos.items()}
    result = score(tmp_path, submission(spaced), folder / "anet_entities_test_2_para.json")
    found = [json.loads(result.stdout)[name] for name in ("bleu4", "meteor", "rouge_l", "cider")]
    assert found == pytest.approx([6.32, 15.71, 29.10, 27.16], abs=0.05)

import json
import subprocess

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.evaluation import java
from alsonet.evaluation import predictions as prediction_files
from alsonet.evaluation.intervals import intervals, metrics_of
from alsonet.evaluation.scores import Scores, score_systems
from alsonet.evaluation.statistics import diversity, verb_ranking

REFERENCES = {
    "vid1": ["a man is riding a horse", "a man rides a horse", "a man rides a horse"],
    "vid2": ["a dog is running on the grass", "the puppy runs"],
    "vid3": ["a woman is slicing an onion", "someone cuts a vegetable"],
}
CAPTIONS = {"vid1": "a man is riding a bike", "vid2": "a dog runs", "vid3": "a lady is cutting"}


def score(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments)])


def write_pairs(path, pairs):
    path.write_text("".join(f"{key}\t{text}\n" for key, text in pairs))
    return path


@pytest.fixture(scope="module")
def scores():
    messy = {clip: f"{text.upper().replace(' ', chr(13), 1)}." for clip, text in CAPTIONS.items()}
    systems = {"clean": CAPTIONS, "messy": messy, "wordless": dict.fromkeys(CAPTIONS, "...")}
    systems["one exact"] = CAPTIONS | {"vid2": "the puppy runs"}
    return score_systems(systems | {"bars": dict.fromkeys(CAPTIONS, "qq ||| zz")}, REFERENCES)


def test_scores_are_those_of_the_stock_scorers(scores, monkeypatch):
    table = java.paraphrase_table(text for texts in REFERENCES.values() for text in texts)
    with monkeypatch.context() as patch:  # a later test shows that the cut changes no score
        start = subprocess.Popen
        patch.setattr(subprocess, "Popen", lambda words, **o: start([*words, "-a", table], **o))
        meteor = Meteor()
    stock = [
        scorer.compute_score(REFERENCES, {clip: [text] for clip, text in CAPTIONS.items()})[0]
        for scorer in (Bleu(), meteor, Rouge(), Cider())
    ]
    expected = 100 * np.array([*stock[0], *stock[1:]])
    assert list(scores["clean"].summary.values()) == pytest.approx(expected)


def test_summed_clip_scores_give_the_stock_scorers_metrics(scores):
    for system in scores.values():
        for metric, value in metrics_of(system.by_clip.sum(0), len(REFERENCES)).items():
            assert value == pytest.approx(system.summary[metric], abs=1e-6)


def test_case_punctuation_and_separators_shift_nothing(scores):
    assert scores["messy"].summary == scores["clean"].summary
    assert max(*scores["wordless"].summary.values(), *scores["bars"].summary.values()) < 1e-6


def test_no_character_moves_a_caption_to_another_line():
    awkward = ["a\rb", "a\u2028b", "a\x0cb", "", "<b", "c>", "no.", "1", "caf\u00e9", "a\x85b"]
    tokenised = java.ptb_tokenise([text for bad in awkward for text in (bad, f"Plain {len(bad)}")])
    assert tokenised[1::2] == [f"plain {len(bad)}" for bad in awkward]
    assert tokenised[-4] == "caf\u00e9"


@pytest.mark.usefixtures("no_paraphrases")
def test_a_failing_java_gives_one_line_and_no_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(java, "JAVA_OPTIONS", ["--no-such-option"])
    path = write_pairs(tmp_path / "a.tsv", CAPTIONS.items())
    result = score(path, "--references", path)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    with pytest.raises(java.InputError, match="no-such-option"):
        java.meteor_scores([["a"]], [["a"]])


def test_score_joins_reference_files_maps_names_and_warns_of_gaps(tmp_path, scores):
    pairs = [(clip, text) for clip, texts in REFERENCES.items() for text in texts]
    files = [
        write_pairs(tmp_path / "one.txt", pairs[:4]),
        write_pairs(tmp_path / "two.txt", [*pairs[4:], ("vid4", "a hen")]),
    ]
    write_pairs(tmp_path / "youtube_mapping.txt", [(f"name-{c}", c) for c in CAPTIONS])
    path = write_pairs(
        tmp_path / "p.tsv", [(f"a/name-{c}.mp4", text) for c, text in CAPTIONS.items()]
    )
    result = score(path, "--references", *files, "--json")
    assert json.loads(result.stdout) == pytest.approx(scores["clean"].summary, abs=1e-3)
    assert "no caption for 1 of 4 clips" in result.stderr


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("vid9", "a cat")], "row 1: id 'vid9' has no references"),
        ([("vid1", "a cat"), ("vid1", "a dog")], "row 2: a second caption"),
        (None, "No such file"),
    ],
)
def test_bad_predictions_give_one_line(tmp_path, pairs, cause):
    if pairs:
        write_pairs(tmp_path / "p.tsv", pairs)
    result = score(
        tmp_path / "p.tsv", "--references", write_pairs(tmp_path / "r", CAPTIONS.items())
    )
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert f"p.tsv: {cause}" in result.stderr


@pytest.mark.parametrize(
    ("predictions", "references", "published"),
    [
        ("vid", "msvd-vgg/sents_test_lc_nopunc.txt", [80.98, 51.10, 33.54, 70.55, 77.67]),
        ("name", "annotations/msvd/video_corpus_test.csv", [80.92, 51.04, 33.13, 70.01, 77.34]),
    ],
)
@pytest.mark.usefixtures("shared_meteor")
def test_scn_gets_its_published_scores(real_data, predictions, references, published):
    path = real_data / "scoring" / f"scn_by_{predictions}.tsv"
    found = json.loads(score(path, "--references", real_data / references, "--json").stdout)
    names = ("bleu1", "bleu4", "meteor", "rouge_l", "cider")
    assert [found[name] for name in names] == pytest.approx(published, abs=0.05)


@pytest.mark.usefixtures("no_paraphrases")
def test_a_second_run_is_compared_with_the_first_and_is_no_reference(tmp_path):
    better = {clip: texts[0] for clip, texts in REFERENCES.items()}
    runs = [write_pairs(tmp_path / n, c.items()) for n, c in {"a": CAPTIONS, "b": better}.items()]
    pairs = [(clip, text) for clip, texts in REFERENCES.items() for text in texts]
    references = [write_pairs(tmp_path / "x", pairs[:4]), write_pairs(tmp_path / "y", pairs[4:])]
    found = json.loads(score(runs[0], "--json", runs[1], "--references", *references).stdout)
    first, second = (
        100 * Cider().compute_score(REFERENCES, {clip: [text] for clip, text in run.items()})[0]
        for run in (CAPTIONS, better)
    )
    a, b = (found[str(run)] for run in runs)
    assert [a["cider"], b["cider_diff"]] == pytest.approx([first, second - first], abs=1e-3)
    assert 0 < b["cider_diff_low"] < b["cider_diff"] < b["cider_diff_high"]
    assert f"{second - first:+.2f} [" in score(*runs, "--references", *references).stdout

    write_pairs(runs[1], list(better.items())[:2])
    result = score(*runs, "--references", *references)
    assert result.exit_code == 1
    assert "only one of them has 'vid3'" in result.stderr


@pytest.mark.parametrize(
    ("words", "runs", "references"),
    [
        ("a --references x y", "a", "xy"),
        ("--references x a", "a", "x"),
        ("a --references=x --json y", "a", "xy"),
        ("a --references x --references y", "a", "xy"),
        ("a --video-column v b c --references x y", "abc", "xy"),
    ],
)
def test_a_files_place_says_whether_it_is_a_run(monkeypatch, words, runs, references):
    given = []

    def note(files, truths, _):
        given.extend([files if isinstance(files, list) else [files], truths])
        raise java.InputError("noted")

    monkeypatch.setattr(prediction_files, "score_files", note)
    monkeypatch.setattr(prediction_files, "compare_files", note)
    score(*words.split())
    assert ["".join(map(str, files)) for files in given] == [runs, references]


NUMBERED = {7010 + place: clip for place, clip in enumerate(REFERENCES)}
SENTENCES = [(number, text) for number, clip in NUMBERED.items() for text in REFERENCES[clip]]
COCO_RESULTS = [{"image_id": n, "caption": CAPTIONS[clip]} for n, clip in NUMBERED.items()]


@pytest.mark.parametrize(
    ("predictions", "references"),
    [
        (CAPTIONS, REFERENCES),
        (
            {clip: [{"image_id": clip, "caption": text}] for clip, text in CAPTIONS.items()},
            [{"videoID": clip, "enCap": texts} for clip, texts in REFERENCES.items()],
        ),
        (
            COCO_RESULTS,
            {"annotations": [{"id": 1, "image_id": n, "caption": t} for n, t in SENTENCES]},
        ),
        (
            COCO_RESULTS,
            {
                "videos": [{"video_id": f"video{n}"} for n in [0, *NUMBERED]],
                "sentences": [
                    {"video_id": f"video{n}", "caption": t} for n, t in [(0, "x"), *SENTENCES]
                ],
            },
        ),
    ],
)
def test_every_json_form_pairs_each_caption_with_its_references(
    tmp_path, monkeypatch, capsys, predictions, references
):
    def paired(systems, truths):
        pairs = [(systems["predictions"][clip], texts) for clip, texts in truths.items()]
        return {"predictions": Scores(pairs, None)}

    monkeypatch.setattr(prediction_files, "score_systems", paired)
    for name, content in {"p.json": predictions, "r.json": references}.items():
        (tmp_path / name).write_text(json.dumps(content))
    found = prediction_files.score_files(tmp_path / "p.json", [tmp_path / "r.json"])
    assert found == [(CAPTIONS[clip], REFERENCES[clip]) for clip in CAPTIONS]
    assert capsys.readouterr().err == "note: The score rests on only 3 clips, so it is rough.\n"


@pytest.mark.usefixtures("no_paraphrases")
def test_one_clip_is_explained_whatever_the_locale_and_the_folder(tmp_path, monkeypatch):
    folder = tmp_path / "d\u00e9j\u00e0 $vu; ||| x"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.language.format=de")
    path = write_pairs(folder / "a.tsv", [("vid1", "a man is riding a horse")])
    result = score(path, "--references", path, "--json")
    assert (json.loads(result.stdout)["meteor"], json.loads(result.stdout)["cider"]) == (100, 0)
    assert "CIDEr is 0 on one clip" in result.stderr


def scores_of(clip_cider):
    by_clip = np.zeros((*clip_cider.shape, 35))
    by_clip[..., 0], by_clip[..., 2:12] = clip_cider, [4, 3, 2, 1, 8, 7, 6, 5, 8, 8]
    return by_clip


def test_intervals_cover_seeds_that_differ_on_every_clip_alike():
    rng = np.random.default_rng(1)
    clips, seeds = rng.normal(80, 20, 400), rng.normal(0, 6, (30, 1))
    found = intervals(scores_of(clips + seeds), scores_of(clips + 0 * seeds))
    of_seeds = seeds.std() / 30**0.5
    width = 2 * 1.96 * np.hypot(clips.std() / 20, of_seeds)
    assert found["cider_high"] - found["cider_low"] == pytest.approx(width, rel=0.08)
    gain_width = found["cider_diff_high"] - found["cider_diff_low"]
    assert gain_width == pytest.approx(2 * 1.96 * of_seeds, rel=0.08)
    assert found["cider_diff"] == pytest.approx(seeds.mean())


def test_intervals_match_normal_theory_and_are_paired():
    values = np.random.default_rng(1).normal(80, 40, 400)
    found = intervals(scores_of(values + 2), scores_of(values))
    half_width = 1.96 * values.std() / 20
    assert found["cider_low"] == pytest.approx(values.mean() + 2 - half_width, abs=0.3)
    assert found["cider_high"] == pytest.approx(values.mean() + 2 + half_width, abs=0.3)
    assert [found[f"cider_diff{end}"] for end in ("", "_low", "_high")] == pytest.approx([2] * 3)
    assert found["bleu4_low"] == pytest.approx(100 * (24 / 1680) ** 0.25)


def test_verb_ranking_and_diversity():
    labels = np.array([[1, 0, 1, 0, 0, 1], [0] * 6], bool)
    found = verb_ranking(np.array([[6, 5, 4, 3, 2, 1]] * 2), labels)
    assert found == pytest.approx({"verb_p5": 40, "verb_map": 100 * (1 + 2 / 3 + 3 / 6) / 3})
    found = diversity([["a", "dog"], ["a", "cat", "a", "dog"]], ["a", "dog", *"bcefgh"])
    assert found == {"average_length": 3, "vocabulary_usage": 25}  # "cat" is not of it


def test_the_cut_paraphrase_table_gives_the_whole_tables_meteor(request):
    pairs = {
        "a man is cutting up an onion": "a guy is slicing an onion",
        "the u.s. flag is on a t-shirt": "the united states flag is on a shirt",
        "he doesn't eat a lot of food": "he does not eat much food",
        "two kids in a café": "a couple of children in a coffee shop",
    }
    systems, references = [list(pairs.values())], [[text] for text in pairs]
    assert java.paraphrase_table(pairs).stat().st_size < java.WHOLE_TABLE.stat().st_size / 10
    cut = java.meteor_scores(systems, references)[0][0]
    request.getfixturevalue("shared_meteor")
    assert cut == java.meteor_scores(systems, references)[0][0]
    request.getfixturevalue("no_paraphrases")
    assert cut > java.meteor_scores(systems, references)[0][0]


@pytest.mark.usefixtures("no_paraphrases")
def test_an_empty_caption_scores_nothing_and_is_counted(tmp_path):
    references = write_pairs(tmp_path / "r.tsv", CAPTIONS.items())
    predictions = write_pairs(tmp_path / "p.tsv", (CAPTIONS | {"vid1": ""}).items())
    result = score(predictions, "--references", references, "--json")
    assert json.loads(result.stdout)["rouge_l"] == pytest.approx(200 / 3, abs=0.01)
    assert "1 empty caption(s) score 0" in result.stderr

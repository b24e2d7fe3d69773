import json
import shutil

import numpy as np
import pytest
from PIL import Image
from toy import CAPTIONS, scene
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.data.annotations import read_annotations
from alsonet.data.clips import hashed_split
from alsonet.features.identity import clip_prints
from alsonet.store.learned import Learned, caption_prints

pytestmark = pytest.mark.usefixtures("no_paraphrases")


def evaluate(*words):
    return CliRunner().invoke(app, ["evaluate", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def data(toy, tmp_path):
    (tmp_path / "videos").mkdir()
    for video in toy.videos.values():
        shutil.copy(video, tmp_path / "videos")
    lines = [f"{name},{text},test\n" for name, text in (CAPTIONS | {"absent": "a cat"}).items()]
    (tmp_path / "captions.csv").write_text("video,caption,split\n" + "".join(lines))
    return tmp_path


def test_models_are_scored_on_another_dataset_and_paired(toy, data):
    (data / "videos/red.mp4").unlink()
    (data / "videos/red").mkdir()
    for number, pixels in enumerate(scene("red").repeat(5, axis=0)[::2]):  # at 25 a second
        Image.fromarray(pixels).save(data / f"videos/red/{number}.png")
    result = evaluate(data, "--model", toy.ar, "--model", toy.model, "--json")
    first, second = json.loads(result.stdout).values()
    assert (first["rouge_l_low"], first["cider"], second["cider_diff_high"]) == (100, 1000, 0)
    assert "scoring 3 test clip(s); 1 more have no input" in result.stderr


def test_an_imported_stream_comes_from_the_dataset(toy, data, tmp_path_factory):
    model = shutil.copytree(toy.model, tmp_path_factory.mktemp("imported") / "model")
    card = json.loads((model / "model.json").read_text())
    card["features"]["motion"]["backbone"] = None
    (model / "model.json").write_text(json.dumps(card))
    assert "has no motion.h5 or motion/" in evaluate(data, "--model", model).stderr
    (data / "motion").mkdir()
    for name, streams in toy.rows.items():
        np.save(data / "motion" / name, streams["motion"])
    assert "cider   1000.00 [" in evaluate(data, "--model", model).stdout


def test_an_empty_split_gives_one_line(toy, data):
    result = evaluate(data, "--model", toy.model, "--split", "val")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "has 0 usable val clip(s)" in result.stderr


def test_clips_that_a_model_learned_are_left_out_under_any_name(toy, data, tmp_path_factory):
    model = shutil.copytree(toy.model, tmp_path_factory.mktemp("learned") / "model")
    Learned.of(clip_prints(data, read_annotations(data))["red"]).save(model / "learned.json")
    (data / "videos/red.mp4").rename(data / "videos/absent.mp4")
    result = evaluate(data, "--model", toy.ar, "--model", model, "--json")
    assert "scoring 2 test clip(s); 1 more were learned in training" in result.stderr
    assert [(s["clips"], s["learned_clips"]) for s in json.loads(result.stdout).values()] == [
        (2, 1)
    ] * 2


@pytest.mark.parametrize("has_record", [True, False])
def test_an_earlier_model_is_not_scored_on_the_original_of_a_copy_that_it_learned(
    toy, data, tmp_path_factory, has_record
):
    model = shutil.copytree(toy.model, tmp_path_factory.mktemp("earlier") / "model")
    (model / "learned.json").unlink()
    if has_record:  # by name and caption, as an earlier `alsonet-plus` has it
        Learned.of(caption_prints(["copy"], ["a cat"])).save(model / "learned.json")
    assert hashed_split("copy") == "train"
    shutil.copy(data / "videos/red.mp4", data / "videos/copy.mp4")
    with (data / "captions.csv").open("a") as sheet:
        sheet.write("copy,a cat,\n")
    result = evaluate(data, "--model", model, "--json")
    (scores,) = json.loads(result.stdout).values()
    assert (scores["clips"], scores.get("learned_clips")) == (2, 2 if has_record else None)
    assert ("does not record its training clips" in result.stderr) != has_record

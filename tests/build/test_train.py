"""`alsonet train`, from a folder to captions, through a tiny SigLIP with a text tower."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from itertools import product
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import write_video
from toy import CAPTIONS, scene, write_dataset
from typer.testing import CliRunner

import alsonet
from alsonet.build.settings import ModelSettings, chosen_settings, sized
from alsonet.cli import app
from alsonet.common.records import merge
from alsonet.data.clips import Clip
from alsonet.plus.texts import Texts
from alsonet.store.features import Features


@pytest.fixture(scope="module")
def data(tmp_path_factory, siglip_with_text):
    return write_dataset(tmp_path_factory.mktemp("data"), siglip_with_text)


def command(data, output, *more):
    words = ["train", data, "--output", output, "--config", data / "small.yaml", *more]
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_it_trains_says_what_it_made_and_redoes_only_what_changed(data, tmp_path, trained):
    data, model = shutil.copytree(data, tmp_path / "data"), tmp_path / "data/my model"
    result = command(data, model)
    assert "working on the network alsonet" in result.stdout
    assert "On 3 validation clips, its CIDEr is 1000.0" in result.stdout
    assert f"caption:   {CAPTIONS['red']}\n  reference: {CAPTIONS['red']}" in result.stdout
    assert result.stdout.endswith(f"alsonet caption --model '{model}' VIDEO\n")
    texts = Texts.load(model / "texts.npz")
    assert (texts.extra_clips, texts.vectors.shape) == (1, (10, 64))

    assert command(data, model).stdout.count("is up to date") == 5
    assert command(data, model, "--set", "decode.candidates=2").stdout.count("up to date") == 3
    assert json.loads((model / "model.json").read_text())["decode"]["candidates"] == 2
    (data / "small.yaml").write_text((data / "small.yaml").read_text() + "lambda2: 0.5")
    command(data, model)
    assert trained == ["ar", "alsonet", "alsonet"]

    sheet = (data / "captions.csv").read_text().replace(CAPTIONS["blue"], "Rain on a window")
    (data / "captions.csv").write_text(sheet)
    captioner = alsonet.train(data, model, config=data / "small.yaml")
    assert captioner.caption(data / "videos/blue4.mp4").caption == "rain on a window"
    assert trained == ["ar", "alsonet", "alsonet"]
    command(data, model, "--retrain")
    assert trained[3:] == ["ar", "alsonet"] and "rain" in (model / "model.json").read_text()
    sheet = sheet.replace("red0,a man is running,train", "red0,a man is running,val")
    (data / "captions.csv").write_text(sheet)
    command(data, model)  # networks that have learned a clip cannot be scored on it
    assert trained[5:] == ["ar", "alsonet"]

    assert "start from a copy" in command(data, model, "--from", model).stderr
    later = alsonet.train(data, tmp_path / "later", start_from=model, settings={"train.epochs": 1})
    assert later.streams == captioner.streams
    other = shutil.copytree(tmp_path / "later", tmp_path / "other")
    assert "add --overwrite" in command(data, other).stderr
    assert command(data, other, "--overwrite").exit_code == 0


def test_a_model_gives_away_no_deleted_word_no_path_and_no_rights(
    data, tmp_path, trained, monkeypatch
):
    home = tmp_path / "alice"
    monkeypatch.setattr(Path, "home", lambda: home)
    monkeypatch.setattr(Path, "expanduser", lambda path: Path(str(path).replace("~", str(home))))
    data, model = shutil.copytree(data, home / "data"), home / "model"
    backbone = shutil.copytree(
        chosen_settings(data / "small.yaml", {})[0]["extract"]["appearance"], home / "siglip"
    )
    options = "--set", f"extract.appearance={backbone}", "--set", "corpus.min_verb_clips=1"
    sheet = (data / "captions.csv").read_text()
    (data / "captions.csv").write_text(
        sheet.replace("red0,a man is running", "red0,Ottilie is juggling")
    )
    command(data, model, *options)
    assert {"ottilie", "juggle"} <= words_in(model)
    model.chmod(0o700), (model / "texts.npz").chmod(0o600)
    (data / "captions.csv").write_text(sheet)
    assert "the networks are kept" in command(data, model, *options).stdout
    assert words_in(model).isdisjoint({"ottilie", "juggle", "juggling", "alice"})
    assert [path.stat().st_mode & 0o777 for path in (model, model / "texts.npz")] == [0o700, 0o600]
    assert alsonet.Captioner(model).caption(data / "videos/red4.mp4").caption == CAPTIONS["red"]

    (data / "captions.csv").write_text(sheet.replace("red0,a man is running,train\n", ""))
    assert "working on the network" in command(data, model, *options).stdout  # it has learned red0
    assert command(data, home / "later", "--from", model, *options).exit_code == 0
    assert "alice" not in words_in(home / "later")


def words_in(model):
    return set(
        re.findall(r"\w+", "".join((model / n).read_text() for n in ("model.json", "README.md")))
    )


@pytest.mark.parametrize(
    "pattern", ["trainings/*/features.h5", "trainings/*/inventory.json", "features/*/*.npy"]
)
def test_a_cache_that_is_cut_short_is_made_again(data, tmp_path, trained, monkeypatch, pattern):
    monkeypatch.setattr("alsonet.build.train.user_cache_path", lambda _: tmp_path / "cache")
    command(data, tmp_path / "model")
    files = list((tmp_path / "cache").glob(pattern))
    for file in files:
        os.truncate(file, file.stat().st_size // 2)
    if file.suffix == ".h5":
        with pytest.raises(alsonet.InputError, match=r"features\.h5: cannot be read"):
            Features.load(file)
    if file.suffix == ".npy":
        next((tmp_path / "cache").glob("trainings/*/features.h5")).unlink()
    assert "its CIDEr is 1000.0" in command(data, tmp_path / "model").stdout


def test_a_worker_ends_with_the_training_that_was_killed(data, tmp_path):
    words = ["train", data, "--output", tmp_path / "m", "--config", data / "small.yaml"]
    words += ["--set", "train.min_epoch_steps=100000"]
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "alsonet", *words],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as training:
        next(line for line in training.stdout if "working on the network" in line)
        next(line for line in training.stdout if line.startswith("device"))
        (child,) = psutil.Process(training.pid).children()
        training.kill()
        watchdog = threading.Timer(30, child.kill)
        watchdog.start()
        training.stdout.read()  # until the worker has closed it too
        assert watchdog.is_alive()
        watchdog.cancel()


def test_a_distilled_model_serves_wherever_another_does(data, tmp_path, trained):
    data, model = shutil.copytree(data, tmp_path / "data"), tmp_path / "model"
    write_video(data / "videos/uncaptioned.mp4", scene("red", 20))
    shutil.copy(data / "videos/red4.mp4", data / "videos/copy-of-a-test-clip.mp4")
    (data / "videos/broken.mp4").write_text("no video")
    result = command(data, model, "--kind", "distilled")
    assert "they use 1 video(s) that have no caption" in result.stdout
    assert "alsonet-plus, which taught it, has 1000.0" in result.stdout
    assert "broken.mp4: cannot be read" in result.stderr
    assert "On 3 validation clips, its CIDEr is 1000.0" in result.stdout
    names = {"model.json", "model.safetensors", "README.md", "learned.json", "validation.json"}
    assert {file.name for file in model.iterdir()} == names
    for file, caption in product(model.iterdir(), CAPTIONS.values()):
        assert caption.encode() not in file.read_bytes()

    captioner, film = (
        alsonet.Captioner(model),
        np.concatenate([scene("green", 30), scene("blue", 30)]),
    )
    cues = captioner.describe(write_video(tmp_path / "film.mp4", film))
    assert [cue.caption for cue in cues] == [CAPTIONS["green"], CAPTIONS["blue"]]
    assert all(cue.expected_cider > 0 for cue in cues)
    explained = captioner.explain(data / "videos/red4.mp4", tmp_path / "why.png", verbs="swim")
    assert "swimming" in explained.words and (tmp_path / "why.png").stat().st_size

    assert command(data, tmp_path / "later", "--kind", "distilled", "--from", model).exit_code == 0
    later = alsonet.Captioner(tmp_path / "later")
    assert later.caption(data / "videos/blue4.mp4").caption == CAPTIONS["blue"]
    assert "add --kind distilled" in command(data, model).stderr
    assert {file.name for file in model.iterdir()} == names
    assert (
        command(data, model, "--overwrite").exit_code == 0
        and (model / "phrasebook.safetensors").exists()
    )
    assert trained == ["ar", "alsonet", "alsonet-distilled"] * 2


@pytest.mark.usefixtures("warm_workers")
def test_a_worker_s_fault_comes_back_as_one_line_and_the_next_run_goes_on(data, tmp_path, request):
    result = command(
        data, tmp_path / "m", "--set", "train.batch_size=2", "--set", "train.learning_rate=1e30"
    )
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "ar diverged in epoch" in result.stderr and not (tmp_path / "m").exists()
    request.getfixturevalue("trained")
    assert command(data, tmp_path / "m").stdout.count("is up to date") == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "train.epoch=1"], "unknown setting 'epoch' (did you mean 'epochs'?)"),
        (["--set", "epochs=1"], "did you mean 'train.epochs'?"),
        (["--set", "candidates=1"], "did you mean 'decode.candidates'?"),
        (["--set", "epochs"], "write KEY=VALUE"),
        (["--config", "absent.yaml"], "absent.yaml: No such file"),
        (["--overwrite"], "holds something other than a model"),
    ],
)
def test_a_mistake_gives_one_line_and_loses_nothing(data, tmp_path, words, cause):
    (tmp_path / "mine.txt").write_text("mine")
    result = command(data, tmp_path, *words)
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]


def test_the_folder_of_videos_is_told_from_the_dataset(data, tmp_path):
    with pytest.raises(alsonet.InputError, match="did you mean the folder above it"):
        alsonet.train(data / "videos", tmp_path / "m")


@given(
    st.sampled_from([2, 40, 3000, 500_000]), st.booleans(), st.sampled_from([{}, {"width": 256}])
)
def test_sized_settings_are_valid_and_a_cpus_work_is_bounded(count, has_gpu, network):
    chosen = {"network": network}
    sizes = sized([Clip("a", "train", ("a cat",))] * count, has_gpu, chosen)
    train = ModelSettings.model_validate(merge(sizes, chosen)).train
    assert has_gpu or train.epochs * train.captions_per_clip * count <= max(30_000, 2 * count)


@pytest.mark.parametrize("count", [40, 3000])
@pytest.mark.parametrize("has_gpu", [False, True])
def test_the_learning_rate_suits_the_starting_models_width(count, has_gpu):
    clips = [Clip("a", "train", ("a cat",))] * count
    rates = [
        ModelSettings.model_validate(sized(clips, has_gpu, {}, False, width)).train.learning_rate
        for width in (192, 512)
    ]
    assert rates == [0.002, 0.0005]

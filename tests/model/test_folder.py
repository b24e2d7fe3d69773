import json
import shutil
import subprocess

import pytest
from tiny import CPU, SHAPE, job_with

from alsonet.captioning.benchmark import lifelike_model
from alsonet.captioning.loaded_model import load_model
from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.data.synthetic import synthetic_dataset

CORPUS, FEATURES = synthetic_dataset(SHAPE)
MODEL = lifelike_model(job_with(), CORPUS, FEATURES, CPU)


@pytest.fixture
def folder(tmp_path):
    MODEL.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_saved_model_gives_the_same_captions(folder):
    clips = FEATURES.take(list(CORPUS.test), 3)
    assert load_model(folder).generator().generate(clips) == MODEL.generator().generate(clips)
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "teacher.safetensors"])
def test_a_cut_short_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{name}: damaged"):
        load_model(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        load_model(folder)


def test_a_model_of_format_1_keeps_its_frames_and_may_use_any_arithmetic(folder):
    card = json.loads((folder / "model.json").read_text())
    recipe = {"backbone": "maker/model", "rows": 8, "image_size": None, "file": None}
    card |= {"format_version": 1, "features": dict.fromkeys(card["features"], recipe)}
    (folder / "model.json").write_text(json.dumps(card))
    found = load_model(folder).config.features["appearance"].model_dump()
    added = {"revision": None, "merge_tokens": 0, "precision": "auto", "arithmetic": None}
    added |= {"alike_frames": 1}
    assert found == recipe | added | {"from_text": False}


def test_a_later_format_version_asks_for_an_upgrade(folder):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"format_version": 99, "new": 1}))
    with pytest.raises(InputError, match=r"format version 99.*upgrade"):
        load_model(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "teacher.safetensors"])
def test_changed_bytes_among_the_weights_are_noticed(folder, name):
    data = bytearray((folder / name).read_bytes())
    data[-4] ^= 1
    (folder / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: damaged.*checksum"):
        load_model(folder)


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ("words", ["one"]),
        ("verbs", []),
        ("features", {}),
        ("verb_forms", {"run": ["ran"]}),
        ("features.motion.rows", 0),
        ("architecture.min_length", 11),
        ("architecture.max_length", 10**9),
        ("architecture.streams.motion", 7),
        ("architecture.action_streams", ["sound"]),
        ("architecture.autoregressive", True),
        ("teacher_architecture.network.width", 32),
        ("decode", None),
    ],
)
def test_a_card_that_does_not_fit_gives_one_line(folder, keys, value):
    card = part = json.loads((folder / "model.json").read_text())
    *parents, last = keys.split(".")
    for key in parents:
        part = part[key]
    part[last] = value
    (folder / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match=r"^[^\n]*model\.json[^\n]*$"):
        load_model(folder)


def test_a_failed_write_leaves_the_old_output(folder):
    with pytest.raises(KeyboardInterrupt), atomic(folder) as scratch:
        scratch.mkdir()
        raise KeyboardInterrupt
    assert list(folder.parent.iterdir()) == [folder]
    assert load_model(folder).config == MODEL.config


def test_a_loaded_model_outlives_its_files_being_written_over(toy, tmp_path, warm):
    program = """
import pathlib, sys, alsonet
captioner = alsonet.Captioner(model := pathlib.Path(sys.argv[1]))
for file in model.iterdir():
    file.write_bytes(b"")
print(captioner.caption(sys.argv[2]).caption)"""
    words = [shutil.copytree(toy.plus, tmp_path / "plus"), toy.videos["red"]]
    found = subprocess.check_output([*warm, "-c", program, *words], text=True)
    assert found == "a man is running\n"

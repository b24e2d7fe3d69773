import json

import pytest
from tiny import CPU, SHAPE, job_with

from alsonet.captioner import Captioner
from alsonet.common.errors import InputError
from alsonet.common.files import atomic
from alsonet.diagnostics.benchmark import lifelike_model
from alsonet.diagnostics.synthetic import synthetic_dataset
from alsonet.model_folder import TrainedModel

CORPUS, FEATURES = synthetic_dataset(SHAPE)
MODEL = lifelike_model(job_with(), CORPUS, FEATURES, CPU)


@pytest.fixture
def folder(tmp_path):
    MODEL.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_saved_model_gives_the_same_captions(folder):
    clips = FEATURES.take(list(CORPUS.test), 3)
    assert TrainedModel.load(folder).generator().generate(clips) == MODEL.generator().generate(
        clips
    )
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "teacher.safetensors"])
def test_a_cut_short_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{name}: damaged"):
        TrainedModel.load(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        TrainedModel.load(folder)


def test_a_later_format_version_asks_for_an_upgrade(folder):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"format_version": 2, "new": 1}))
    with pytest.raises(InputError, match=r"format version 2.*upgrade"):
        TrainedModel.load(folder)


def test_a_model_with_an_imported_stream_says_why_it_cannot_caption_video(folder):
    with pytest.raises(InputError, match="appearance stream was imported"):
        Captioner(folder)


def test_a_failed_write_leaves_the_old_output(folder):
    with pytest.raises(KeyboardInterrupt), atomic(folder) as scratch:
        scratch.mkdir()
        raise KeyboardInterrupt
    assert list(folder.parent.iterdir()) == [folder]
    assert TrainedModel.load(folder).card == MODEL.card

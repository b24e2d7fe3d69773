import signal
import threading
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

from alsonet.common.workers import RuntimeSettings
from alsonet.data.annotations import read_annotations
from alsonet.data.sample import generate_sample
from alsonet.data.settings import SampleSettings
from alsonet.features.computed import _key
from alsonet.features.extract import extract
from alsonet.features.settings import ExtractSettings
from alsonet.store.features import Features
from alsonet.store.recipes import Recipe

CLIPS = 41
ONE, TWO = RuntimeSettings(processes=1), RuntimeSettings(processes=2)


@pytest.fixture(scope="module")
def run(tmp_path_factory, image_model):
    data = tmp_path_factory.mktemp("shared") / "data"
    sizes = SampleSettings(train_clips=CLIPS - 4, val_clips=2, test_clips=2, captions_per_clip=1)
    generate_sample(data, sizes)
    settings = ExtractSettings(appearance=str(image_model), rows=2, precision="float32")

    def run(folder, runtime=None):
        store = folder / "features.h5"
        extract(data, read_annotations(data), settings, store, folder / "cache", runtime)
        return {name: stream.vectors for name, stream in Features.load(store).streams.items()}

    return run


@pytest.fixture(scope="module")
def alone(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("alone"))


def cached(folder):
    return len(list(folder.glob("cache/*/*.npy")))


def assert_same(found, expected):
    """To float16's last bit, which the size of a batch can move."""
    assert found.keys() == expected.keys() == {"appearance", "motion"}
    for stream in expected:
        np.testing.assert_allclose(found[stream], expected[stream], rtol=1e-3, atol=1e-6)


@pytest.mark.usefixtures("warm_workers")
def test_two_processes_do_all_the_work_and_give_the_same_features(
    run, alone, tmp_path, capfd, monkeypatch
):
    monkeypatch.setattr("alsonet.features.computed.save_vectors", Mock(side_effect=AssertionError))
    assert_same(run(tmp_path, TWO), alone)
    assert "processes: 2; precision: appearance in float32" in capfd.readouterr().out
    monkeypatch.setattr("alsonet.features.computed.share_out", Mock(side_effect=AssertionError))
    assert_same(run(tmp_path, TWO), alone)  # nothing is left to share


def test_a_run_that_finds_some_of_its_work_done_says_so(run, tmp_path, capfd):
    run(tmp_path, ONE)
    assert "resuming" not in capfd.readouterr().err
    next(tmp_path.glob("cache/*/*.npy")).unlink()
    run(tmp_path, ONE)
    assert f"extraction: resuming after {CLIPS - 1} of {CLIPS} clips" in capfd.readouterr().err


@pytest.mark.parametrize("rank", ["0", "1"])
@pytest.mark.usefixtures("warm_workers")
def test_a_killed_process_loses_nothing(run, alone, tmp_path, capfd, rank):
    done = threading.Event()

    def kill():
        while not cached(tmp_path) and not done.wait(0.005):
            pass
        for child in psutil.Process().children(recursive=True):
            if child.environ().get("RANK") == rank:
                child.send_signal(signal.SIGKILL)

    threading.Thread(target=kill).start()
    try:
        assert_same(run(tmp_path, TWO), alone)
    finally:
        done.set()
    said = capfd.readouterr().err
    assert "a process of the extraction stopped" in said and "Traceback" not in said


def test_a_recipe_has_the_same_cache_after_its_way_to_another_process():
    recipe = Recipe(backbone="flow", rows=2)  # its defaults are whole numbers, and then are floats
    sent = Recipe.model_validate_json(recipe.model_dump_json())
    assert _key("motion", recipe) == _key("motion", sent)

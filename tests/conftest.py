import functools
import gc
import gzip
import os
import shutil
import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image
from platformdirs import user_cache_path
from typer.testing import CliRunner

from alsonet import Catalogue
from alsonet.cli import app
from alsonet.common.devices import usable_gpus
from alsonet.common.team import start_accelerator
from alsonet.evaluation import java

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)  # the tests' tensors are tiny
gc.set_threshold(50_000)  # or Python walks through all of torch's objects again and again


def pytest_configure(config):
    """The other tests' expected values are exact only on a CPU, and a process cannot have both."""
    if config.option.markexpr != "gpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not usable_gpus():
        pytest.skip("needs a GPU that torch can use, and to be run as `pytest -m gpu`")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers end together."""
    rank = {"test_pipeline": -2, "test_own_datasets": -1}
    items.sort(key=lambda item: rank.get(item.path.stem, 0))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Converted backbones go here, and the hub's and spaCy's downloads stay where they are."""
    from huggingface_hub.constants import HF_HOME

    taggers = list(user_cache_path("alsonet").glob("en_core_web_sm-*"))
    os.environ |= {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
    for tagger in taggers:
        if not (own := user_cache_path("alsonet", ensure_exists=True) / tagger.name).exists():
            own.symlink_to(tagger)


@pytest.fixture(scope="session")
def python_folder():
    """Its `python -m` and `dvc` start with the slow libraries already imported."""
    from project import warm_python

    with warm_python() as folder:
        yield folder


@pytest.fixture
def warm_workers(monkeypatch, python_folder):
    """The processes that our code starts with `python -m` come from `python_folder`."""
    monkeypatch.setattr(sys, "executable", f"{python_folder}/python")


@pytest.fixture(scope="session")
def warm(python_folder):
    """A command in place of `python`, where it does not matter what has been imported before."""
    script = Path(__file__).parent / "support/warm.py"
    return [sys.executable, "-S", str(script), f"{python_folder}/socket"]


@pytest.fixture(scope="session")
def running_meteor():
    with ExitStack() as stack:
        yield functools.cache(lambda start, *arguments: stack.enter_context(start(*arguments)))


@pytest.fixture
def shared_meteor(monkeypatch, running_meteor):
    """One METEOR for all the tests that need its whole table. It keeps nothing between captions."""

    def start(arguments, folder, lines, afresh=java._java):
        if str(java.WHOLE_TABLE) in arguments:
            return nullcontext(running_meteor(afresh, tuple(arguments), folder, java.FEW_LINES))
        return afresh(arguments, folder, lines)

    monkeypatch.setattr(java, "_java", start)
    monkeypatch.setattr(java, "MAX_WORDS", 0)


@pytest.fixture
def no_paraphrases(monkeypatch, tmp_path_factory):
    """METEOR without its table, which takes ten seconds to read for each set of references."""
    (table := tmp_path_factory.mktemp("meteor") / "none.gz").write_bytes(gzip.compress(b""))
    monkeypatch.setattr(java, "paraphrase_table", lambda _: table)


@pytest.fixture
def real_data():
    folder = os.environ.get("ALSONET_TEST_DATA")
    if not folder:
        pytest.skip("needs real MSVD files: set ALSONET_TEST_DATA (see docs/development.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    """A tiny ResNet with random weights, as a transformers folder."""
    import transformers

    folder = tmp_path_factory.mktemp("image-model")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 24], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}}'
    )
    return folder


@pytest.fixture(scope="session")
def siglip_model(tmp_path_factory):
    """A tiny SigLIP with both towers and random weights, as a transformers folder."""
    import transformers

    folder = tmp_path_factory.mktemp("siglip")
    torch.manual_seed(0)
    tower = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    tower |= {"num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": 9},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "SiglipImageProcessor", "size": {"height": 32, "width": 32}}'
    )
    return folder


@pytest.fixture(scope="session")
def siglip_with_text(tmp_path_factory, siglip_model):
    """The same, with a tokenizer of four words."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = shutil.copytree(siglip_model, tmp_path_factory.mktemp("with-text") / "siglip")
    words = {word: n for n, word in enumerate(["<unk>", "<pad>", "a", "man", "dog", "runs"])}
    tokenizer = Tokenizer(models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    fast.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def toy(tmp_path_factory, image_model):
    """A small captioner, trained on three scenes; and a video of each."""
    from toy import train_toy

    return train_toy(tmp_path_factory.mktemp("toy"), image_model)


@pytest.fixture
def archive(tmp_path, toy, monkeypatch):
    """A clip, a photo, and a film of a green scene and a blue one."""
    from media import write_video
    from toy import scene

    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "archive").mkdir()
    shutil.copy(toy.videos["red"], folder / "clip.mp4")
    Image.fromarray(scene("red")[0]).save(folder / "photo.png")
    film = np.concatenate([scene("green", 100), scene("blue", 100), scene("blue", 30) * 0])
    write_video(folder / "film.webm", film)
    return folder


@pytest.fixture
def catalogue(archive, toy):
    (made := Catalogue()).index(archive, model=toy.plus)
    return made


@pytest.fixture
def album(tmp_path, toy, monkeypatch):
    """A catalogue of three like shots, `archive/a.png` to `c.png`. Its model loads only once."""
    from searching import save_shot

    from alsonet.catalogue import describing

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(describing, "Describer", functools.cache(describing.Describer))
    for number, name in enumerate("abc"):
        save_shot(f"archive/{name}.png", number)
    (made := Catalogue()).index("archive", model=toy.plus)
    return made


@pytest.fixture
def run():
    """The `alsonet` command, in the tests' own process."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def hosts(tmp_path_factory, warm):
    from hosts import two_hosts

    with two_hosts(tmp_path_factory.mktemp("hosts"), warm) as both:
        yield both


@pytest.fixture
def trained(monkeypatch):
    """The names of the networks that `alsonet train` trains, here in the tests' own process."""

    def here(task, work, runtime, folder):
        names.append(work.model)
        task(work, start_accelerator(runtime))

    names = []
    monkeypatch.setattr("alsonet.build.steps.run_on_workers", here)
    return names

"""The general model, its downloads, and the models that go on from it."""

import hashlib
import json
import re
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from media import write_video
from safetensors.torch import load_file
from toy import CAPTIONS, scene

import alsonet
from alsonet.build import general
from alsonet.build import settings as defaults
from alsonet.data import collections
from alsonet.data.collections import chosen_clips
from alsonet.plus import fitting
from alsonet.plus.texts import Texts
from alsonet.store.model_folder import general_folder

ANIMALS = ["cat", "hen", "cow", "fox", "owl", "pig", "bee", "ant", "elk", "eel"]
ZIP = "annotations_trainval2017.zip"
NAMES = ["AllVideoDescriptions.txt", "vatex_training_v1.0.json", ZIP]
LONG = "uncle fred and " + " ".join(f"one {each}" for each in ANIMALS)
ODD = b"\nAaaaaaaaaaa_1_99\nthe \x81 rest of a caption\n" + b"x" * 30_000
SMALL = {"train.epochs": 1, "train.min_epoch_steps": 1, "train.captions_per_clip": 1}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """In the publishers' layouts. Only `secret` clips are held out."""
    folder = tmp_path_factory.mktemp("published")
    lines = [f"Aaaaaaaaaaa_{n}_99 a man is riding a {each}" for n, each in enumerate(ANIMALS)]
    lines.append("zzzzzzzzzzz_1_2 a secret is kept")
    (folder / "AllVideoDescriptions.txt").write_bytes("\n".join(["# About", *lines]).encode() + ODD)
    vatex = [{"videoID": a, "enCap": [f"A woman feeds a {a} while music plays."]} for a in ANIMALS]
    (folder / "vatex_training_v1.0.json").write_text(json.dumps(vatex))
    with zipfile.ZipFile(folder / ZIP, "w") as archive:
        archive.writestr("annotations/instances_train2017.json", "never read")
        for split, text in {"train": "A {} is on a hill.", "val": "A secret {}."}.items():
            own = [{"image_id": n, "caption": text.format(a)} for n, a in enumerate(ANIMALS)]
            content = json.dumps({"images": [], "annotations": own})
            archive.writestr(f"annotations/captions_{split}2017.json", content)
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch, trained):
    """A cache with no general model, in which networks train in the tests' own process."""
    for module in ("store.model_folder", "build.general", "build.train"):
        monkeypatch.setattr(f"alsonet.{module}.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def mirror(published, tmp_path, monkeypatch):
    folder = shutil.copytree(published, tmp_path / "mirror")
    known = [
        each._replace(
            sha256=each.sha256 and hashlib.sha256((folder / name).read_bytes()).hexdigest()
        )
        for each, name in zip(general.PUBLISHED, NAMES, strict=True)
    ]
    monkeypatch.setattr(general, "PUBLISHED", known)
    monkeypatch.setattr(Path, "symlink_to", None)  # as on Windows
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(general.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def own_clips(folder):
    rows = ["video,caption,split"]
    (folder / "videos").mkdir(parents=True)
    for name, caption in CAPTIONS.items():
        for number, split in enumerate(["train", "train", "val"]):
            write_video(folder / f"videos/{name}{number}.mp4", scene(name, 10 + number))
            rows.append(f"{name}{number},{caption},{split}")
    (folder / "captions.csv").write_text("\n".join(rows))
    return folder


def test_from_nothing_to_a_caption_and_on_to_a_model_of_ones_own(
    home, mirror, tmp_path, siglip_with_text, run
):
    data = own_clips(tmp_path / "mine")
    video = data / "videos/red0.mp4"
    assert "make it with `alsonet train --general`" in run("caption", video).stderr

    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    narrow = {"network.width": 16, "network.heads": 2, "network.feed_forward": 16}
    words = [
        word for pair in (settings | narrow).items() for word in ("--set", "{}={}".format(*pair))
    ]
    assert run("train", "--general", *words).stdout.endswith("alsonet caption VIDEO\n")
    caption = run("caption", video).stdout.split("\t")[1].strip()
    assert caption == alsonet.Captioner().caption(video).caption != ""
    card = (general_folder() / "README.md").read_text()
    assert all(each in card for each in ("COCO", "CC BY 4.0", "Wang et al.", "Chen and Dolan"))
    said = {c for clip in Texts.load(general_folder() / "texts.npz").clips for c in clip.captions}
    assert "a woman feeds a hen" in said and not any("secret" in each for each in said)

    captioner = alsonet.train(data, model := tmp_path / "model", settings=settings)
    assert list(captioner.streams) == ["appearance"]
    assert Texts.load(model / "texts.npz").sources.keys() == {"COCO", "MSVD", "VATEX"}
    assert "CC BY 4.0" in (model / "README.md").read_text()
    sheet = (data / "captions.csv").read_text()
    (data / "captions.csv").write_text(sheet.replace(CAPTIONS["red"], LONG))
    weights = load_file(model / "model.safetensors")["decoder.positions.weight"].clone()
    assert alsonet.train(data, model, settings=settings).caption(video).caption == LONG
    assert load_file(model / "model.safetensors")["decoder.positions.weight"].equal(weights)

    with_motion = alsonet.train(data, model, settings=settings | {"extract.motion": "flow"})
    assert with_motion.streams["motion"] == "flow" and with_motion.caption(video).caption

    for choice in ({"start_from": "none"}, {"settings": settings | narrow}):
        alsonet.train(data, model, **{"settings": settings} | choice)
        assert not Texts.load(model / "texts.npz").sources


def test_a_dataset_mixes_collections_with_its_clips_and_borrows_none_that_it_holds_out(
    home, published, tmp_path, siglip_with_text
):
    shutil.copytree(published, (data := own_clips(tmp_path / "mine")) / "sentences")
    rows = f"video,caption\nred2,{CAPTIONS['red']}\nother,a kite flies"
    (data / "sentences/more.csv").write_text(rows)
    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    alsonet.train(data, tmp_path / "model", settings=settings)
    sources = Texts.load(tmp_path / "model/texts.npz").sources
    assert sources == {"COCO": 10, "MSVD": 10, "VATEX": 10, "more": 1}


@pytest.mark.parametrize("kind", ["plus", "distilled"])
def test_clips_that_the_general_model_has_learned_train_without_a_score(
    home, published, tmp_path, siglip_with_text, capsys, kind
):
    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    alsonet.train_general(sources=published, settings=settings)
    (data := tmp_path / "mine").mkdir()
    rows = [f"Aaaaaaaaaaa_{n}_99,a man is riding a {each}" for n, each in enumerate(ANIMALS)]
    for number, row in enumerate(rows):
        write_video(data / f"{row.split(',')[0]}.mp4", scene("red", 10 + number))
    splits = ["train"] * 7 + ["val"] * 3
    lines = ["video,caption,split", *map(",".join, zip(rows, splits, strict=True))]
    (data / "captions.csv").write_text("\n".join(lines))
    settings |= {"lessons.captions": 40, "lessons.inputs": 100, "distil.epoch_steps": 2}
    settings |= {"distil.epochs": 1, "distil.topics": 4}
    captioner = alsonet.train(data, model := tmp_path / "model", kind=kind, settings=settings)
    assert "has no score, since" in capsys.readouterr().out
    assert "has no score, since" in (model / "README.md").read_text()
    assert captioner.caption(data / "Aaaaaaaaaaa_0_99.mp4").caption


def test_the_validation_clips_choose_nothing(home, published, tmp_path, siglip_with_text):
    shutil.copytree(published, (data := own_clips(tmp_path / "mine")) / "sentences")
    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    sheet, judged = (data / "captions.csv").read_text(), []
    real = fitting.cider_by_clip
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "cider_by_clip", lambda c, r: judged.append(str(r)) or real(c, r))
        (data / "captions.csv").write_text(sheet.replace("ing,val", "ing alone,val"))
        alsonet.train(data, tmp_path / "model", settings=settings)
    assert judged and not any("alone" in references for references in judged)


def test_a_gpu_builds_the_same_general_model(home, published, siglip_with_text, monkeypatch):
    monkeypatch.setattr(defaults, "MANY_CLIPS", 2)
    monkeypatch.setattr("alsonet.build.train.usable_gpus", lambda: 1)
    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    alsonet.train_general(sources=published, settings=settings)
    card = json.loads((general_folder() / "model.json").read_text())
    assert card["architecture"]["network"]["width"] == 192


def test_collections_share_the_room_and_a_small_one_leaves_its_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(collections, "MAX_CLIPS", 100)
    (tmp_path / "sentences").mkdir()
    for name, count in {"few": 20, "many": 300, "some": 60}.items():
        lines = (f"a {name} thing has {n} legs" for n in range(count))
        (tmp_path / f"sentences/{name}.txt").write_text("\n".join(lines))
    sources = [clip.source for clip in chosen_clips(tmp_path)]
    assert list(map(sources.count, ["few", "some", "many"])) == [20, 40, 40]


@pytest.mark.parametrize(
    ("name", "cause"), [(NAMES[0], "is not"), (NAMES[1], "checksum"), (ZIP, "checksum")]
)
def test_a_bad_download_is_named_and_not_kept(home, mirror, published, capsys, name, cause):
    (mirror / name).write_text("<html>Please log in</html>")
    assert general.download(home) == [name]
    assert re.search(f"warning: http://127.*/{name}: .*{cause}", capsys.readouterr().err)
    shutil.copy(published / name, mirror)
    assert (
        general.download(home) == [] and (home / name).read_bytes() == (mirror / name).read_bytes()
    )


@pytest.mark.parametrize("name", NAMES)
def test_with_one_source_down_it_builds_from_the_others_and_adds_that_one_later(
    home, mirror, published, tmp_path, siglip_with_text, capsys, name
):
    settings = SMALL | {"extract.appearance": str(siglip_with_text), "extract.precision": "float32"}
    (mirror / name).unlink()
    captioner = alsonet.train_general(settings=settings)
    assert captioner.caption(write_video(tmp_path / "a.mp4", scene("red"))).caption
    assert f"the model lacks {name}" in capsys.readouterr().err
    assert len(Texts.load(general_folder() / "texts.npz").sources) == 2
    shutil.copy(published / name, mirror)
    alsonet.train_general(settings=settings)
    assert len(Texts.load(general_folder() / "texts.npz").sources) == 3


def test_with_every_source_down_it_says_so(home, mirror):
    for name in NAMES:
        (mirror / name).unlink()
    with pytest.raises(alsonet.InputError, match="no sentences can be downloaded"):
        alsonet.train_general()


def test_more_captions_for_each_of_vatexs_clips_make_no_larger_model(tmp_path):
    (tmp_path / "sentences").mkdir()
    vatex = [{"videoID": "a", "enCap": [f"A woman feeds a {each}." for each in ANIMALS]}]
    (tmp_path / "sentences" / NAMES[1]).write_text(json.dumps(vatex))
    assert [len(clip.captions) for clip in chosen_clips(tmp_path)] == [5]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "give a dataset's folder and --output"),
        (["--general", "mine"], "takes no dataset"),
        (["--general", "--sources", "absent"], "absent: no such folder"),
        (["--general", "--kind", "distilled"], "has no distilled form"),
        (["mine", "--sources", "."], "is for --general"),
    ],
)
def test_a_mistake_gives_one_line(home, run, words, cause):
    result = run("train", *words)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and cause in result.stderr

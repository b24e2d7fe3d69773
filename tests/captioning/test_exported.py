"""Captioning, indexing and searching without torch."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
import transformers
from tiny import exported
from toy import CAPTIONS

from alsonet import Captioner
from alsonet.features.backbones.loading import load_backbone
from alsonet.store.recipes import Recipe

PROGRAM = """
import json, sys, alsonet
from dataclasses import asdict
model, video, folder = sys.argv[1:]
result = alsonet.Captioner(model).caption(video, verbs="swim")
catalogue = alsonet.Catalogue(folder + "/c")
assert catalogue.index(video, model=model).captioned == 1
assert catalogue.search(like=video, kind="photos") == [] and "torch" not in sys.modules
print(json.dumps(asdict(result)))"""


def test_after_the_first_conversion_no_torch_is_imported(toy, siglip_model, tmp_path):
    config = transformers.SiglipConfig.from_pretrained(siglip_model)
    config.vision_config.hidden_size = 24  # as the toy's backbone has
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(
        backbone := shutil.copytree(siglip_model, tmp_path / "b")
    )
    config = json.loads(
        (model := shutil.copytree(toy.plus, tmp_path / "m") / "model.json").read_text()
    )
    config["features"]["appearance"] = {"backbone": str(backbone), "rows": 3}
    model.write_text(json.dumps(config))
    assert (
        load_backbone("appearance", Recipe(**config["features"]["appearance"])).arithmetic == "int8"
    )
    exported(model.parent)
    command = [sys.executable, "-c", PROGRAM, model.parent, toy.videos["red"], tmp_path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    found = json.loads(subprocess.check_output(command, env=environment))
    expected = Captioner(model.parent).caption(toy.videos["red"], verbs="swim")
    assert found["caption"] == expected.caption
    assert found["verbs"] == pytest.approx(expected.verbs, abs=1e-4)


def test_an_export_is_redone_when_it_is_damaged_or_the_model_changes(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("alsonet.captioning.exported.user_cache_path", lambda _: tmp_path / "cache")
    batch = {stream: rows[None, :3] for stream, rows in toy.rows["blue"].items()}
    exported(folder := shutil.copytree(toy.model, tmp_path / "m"))
    (graph,) = tmp_path.glob("cache/exported/*/rank.onnx")
    whole = graph.read_bytes()
    for damaged in (whole[:99], whole[:-3000] + bytes(8) + whole[-2992:]):
        graph.write_bytes(damaged)
        assert exported(folder).generate(batch)[0].text == CAPTIONS["blue"]
        assert graph.read_bytes() != damaged
    (folder / "model.safetensors").chmod(0o400)
    assert exported(folder) and graph.exists()
    (folder / "model.json").write_text((folder / "model.json").read_text() + " ")
    exported(folder)
    assert not graph.exists() and len(list(tmp_path.glob("cache/exported/*"))) == 1
    shutil.rmtree(tmp_path / "cache"), (tmp_path / "cache").write_text("in the way")
    assert exported(folder) is None

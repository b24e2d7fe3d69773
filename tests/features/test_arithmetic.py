"""Backbones in int8, bfloat16 and float32, and how quickly they load."""

import json
import os
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from hub import local_hub
from media import features_of, noisy_frames, write_video
from PIL import Image
from toy import scene

from alsonet import InputError
from alsonet.features.backbones import int8, int8_conversion, onnx_export
from alsonet.features.backbones.int8 import open_int8_early
from alsonet.features.backbones.loading import load_backbone, pin_revision
from alsonet.features.backbones.precision import Compute
from alsonet.store.recipes import Recipe
from alsonet.video.frames import even_frames


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "alsonet.features.backbones.int8.user_cache_path", lambda _: tmp_path / "cache"
    )
    return tmp_path / "cache"


@pytest.fixture
def videos(tmp_path):
    clips = [scene("red"), scene("blue", height=64), noisy_frames(5)]
    return [write_video(tmp_path / f"{number}.mp4", clip) for number, clip in enumerate(clips)]


def load(name, **settings):
    return load_backbone("appearance", Recipe(backbone=str(name), rows=2, **settings))


def errors(found, expected):
    found, expected = (np.concatenate(each).astype(float) for each in (found, expected))
    return np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)


@pytest.mark.parametrize("side", [None, 24])
def test_each_arithmetic_gives_what_the_whole_model_gives(siglip_model, videos, side):
    model = transformers.SiglipModel.from_pretrained(siglip_model).vision_model
    expected = []
    for video in videos:
        frames = [
            f.resize([side or 32] * 2, Image.Resampling.BICUBIC) for f in even_frames(video, 2)
        ]
        pixels = torch.tensor(np.stack(frames)).permute(0, 3, 1, 2) / 127.5 - 1
        expected.append(model(pixels, interpolate_pos_encoding=True).pooler_output.detach())
    exact, quick = (load(siglip_model, image_size=side, precision=p) for p in ("float32", "auto"))
    assert (exact.arithmetic, quick.arithmetic) == ("float32", "int8")
    assert errors(features_of(exact, videos), expected).max() < 0.001
    assert 0.001 < errors(features_of(quick, videos), expected).max() < 0.03


def test_int8_features_do_not_depend_on_their_batch(siglip_model, videos):
    backbone = load(siglip_model)
    alone = [features_of(backbone, [video])[0] for video in videos]
    np.testing.assert_array_equal(features_of(backbone, videos), alone)


def test_siglip_in_int8_stays_close_to_float32_on_real_clips(real_data):
    videos = sorted((real_data / "msvd-clips/videos").iterdir())[:3]
    quick, exact = (
        load("google/siglip-base-patch16-224", precision=p) for p in ("auto", "float32")
    )
    assert quick.arithmetic == "int8"
    assert errors(features_of(quick, videos), features_of(exact, videos)).mean() < 0.07


def test_a_backbone_that_int8_would_spoil_stays_in_floats(siglip_model, cache, monkeypatch):
    monkeypatch.setattr(onnx_export, "MIN_COSINE", 1.1)
    assert load(siglip_model).arithmetic != "int8"
    monkeypatch.setattr(int8_conversion, "convert_image_tower", None)  # the verdict is remembered
    assert load(siglip_model).arithmetic != "int8"


def test_a_failed_conversion_is_tried_again(siglip_model, cache, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(onnx_export, "export", Mock(side_effect=MemoryError("no memory")))
        assert load(siglip_model).arithmetic != "int8"
    assert "not converted to int8 (no memory)" in capsys.readouterr().err
    assert load(siglip_model).arithmetic == "int8"


def test_another_version_of_a_library_converts_again(siglip_model, cache, monkeypatch):
    load(siglip_model)
    monkeypatch.setattr("onnxruntime.__version__", "99")
    load(siglip_model)
    assert len(list(cache.glob("*.onnx"))) == 2


def test_a_local_backbone_whose_weights_have_changed_is_refused(siglip_model, tmp_path):
    folder = shutil.copytree(siglip_model, tmp_path / "model")
    revision = pin_revision(Recipe(backbone=str(folder), rows=1)).revision
    load(folder.rename(moved := tmp_path / "moved"), revision=revision, precision="float32")
    transformers.SiglipModel(transformers.SiglipConfig.from_pretrained(moved)).save_pretrained(
        moved
    )
    with pytest.raises(InputError, match="its weights have changed"):
        load(moved, revision=revision, precision="float32")


def test_a_conversion_is_redone_when_it_is_damaged_or_the_weights_change(
    siglip_model, videos, cache, tmp_path
):
    folder = shutil.copytree(siglip_model, tmp_path / "model")
    before = features_of(load(folder), videos)
    (graph,) = cache.glob("*.onnx")
    whole, middle = graph.read_bytes(), graph.stat().st_size // 2
    for damaged in (whole[:999], whole[:middle] + bytes(64) + whole[middle + 64 :]):
        graph.write_bytes(damaged)
        np.testing.assert_array_equal(features_of(load(folder), videos), before)
        assert graph.read_bytes() != damaged
    config = transformers.SiglipConfig.from_pretrained(folder)
    transformers.SiglipModel(config).save_pretrained(folder)
    assert errors(features_of(load(folder), videos), before).min() > 0.3


def test_a_cache_that_cannot_be_written_costs_only_time(siglip_model, cache, capsys):
    cache.write_text("in the way")
    assert load(siglip_model).arithmetic == "int8"
    assert "each start will be slow" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "limit", "precision", "expected"),
    [
        ({"avx512_bf16": True}, "ALL", "auto", "bfloat16"),
        ({"amx_bf16": True}, "ALL", "auto", "bfloat16"),
        ({"avx512_bf16": True}, "AVX512_CORE_VNNI", "auto", "float32"),
        ({"avx512_bf16": True}, "ALL", "float32", "float32"),
        ({"avx512_bf16": False}, "ALL", "auto", "float32"),
    ],
)
def test_a_convolutional_backbone_takes_bfloat16_where_the_cpu_has_it(
    image_model, videos, monkeypatch, flags, limit, precision, expected
):
    exact = features_of(load(image_model, precision="float32"), videos)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    backbone = load(image_model, precision=precision)
    error = errors(features_of(backbone, videos), exact).max()
    assert backbone.arithmetic == expected
    assert 0 < error < 0.03 if expected == "bfloat16" else error == 0


@pytest.mark.parametrize(
    ("generation", "precision", "expected"),
    [(9, "auto", "float16"), (6, "auto", "float32"), (9, "float32", "float32")],
)
def test_a_gpu_with_tensor_cores_takes_half_precision(monkeypatch, generation, precision, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (generation, 0))
    assert Compute.choose("cuda", precision).arithmetic == expected


def test_an_overflow_in_half_precision_is_named():
    large = torch.full((2, 2), 300.0)
    with pytest.raises(InputError, match=r"net: overflows in float16.*float32"):
        Compute(torch.device("cpu"), "float16").run("net", lambda: large @ large)


def test_the_text_tower_is_never_built(siglip_model, monkeypatch):
    module = "transformers.models.siglip.modeling_siglip"
    monkeypatch.setattr(f"{module}.SiglipTextEmbeddings.__init__", None)
    assert load(siglip_model, precision="float32").arithmetic == "float32"


@pytest.mark.parametrize("saturates", [True, False])
def test_only_a_cpu_whose_sums_saturate_gets_the_slower_kernel(
    monkeypatch, siglip_model, saturates
):
    load(siglip_model)  # converted for the real CPU
    entries = []
    monkeypatch.setattr(int8, "sums_saturate", lambda: saturates)
    monkeypatch.setattr(
        "onnxruntime.SessionOptions.add_session_config_entry", lambda _, *pair: entries.append(pair)
    )
    assert load(siglip_model).arithmetic == "int8"
    assert (("session.x64quantprecision", "1") in entries) == saturates


def test_sums_saturate_on_an_x86_cpu_just_if_it_lacks_vnni():
    flags = torch.cpu.get_capabilities()
    if not flags.get("avx2"):
        pytest.skip("needs a CPU with AVX2")
    assert int8.sums_saturate() != bool(flags.get("avx512_vnni") or flags.get("avx_vnni"))


def test_a_hubs_backbone_keeps_its_revision_and_then_needs_no_network(siglip_model, tmp_path, warm):
    first, second, requests = "a" * 40, "b" * 40, []
    newest = [first]

    def answer(path):
        requests.append(path)
        *_, revision, name = path.split("/")
        return siglip_model / name, newest[0] if revision == "main" else revision

    program = """
import json, sys
from alsonet.store.features import Recipe
from alsonet.features.backbones.loading import load_backbone, pin_revision
recipe = pin_revision(Recipe(backbone="someone/siglip", rows=1, **json.loads(sys.argv[1])))
load_backbone("appearance", recipe)
print(recipe.revision, "transformers" in sys.modules)
"""

    def start(disk, python=warm, **settings):
        requests.clear()
        caches = dict.fromkeys(("HF_HUB_CACHE", "XDG_CACHE_HOME"), str(tmp_path / disk))
        command = [*python, "-c", program, json.dumps(settings)]
        return subprocess.check_output(command, env=os.environ | hub | caches, text=True).split()

    with local_hub(answer) as hub:
        assert start("mine")[0] == first
        newest[0] = second
        assert (start("mine", [sys.executable]), requests) == ([first, "False"], [])
        assert (start("mine", precision="float32")[0], requests) == (first, [])
        assert start("theirs", revision=first)[0] == first
        assert {path.split("/")[4] for path in requests if "/resolve/" in path} == {first}


def test_a_graph_that_was_opened_early_is_not_opened_again(siglip_model, cache, monkeypatch):
    load_backbone("appearance", recipe := pin_revision(Recipe(backbone=str(siglip_model), rows=2)))
    monkeypatch.setattr(int8, "open_session", opener := Mock(wraps=int8.open_session))
    open_int8_early(recipe)
    assert load_backbone("appearance", recipe).arithmetic == "int8" and opener.call_count == 1

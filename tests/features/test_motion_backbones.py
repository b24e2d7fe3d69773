"""The motion backbones, with random weights in the published layouts."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from media import features_of, grey_frames, inputs_of, noisy_frames, write_video
from PIL import Image

from alsonet.common.errors import InputError
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.backbones.video_model import read_preparation
from alsonet.store.recipes import Recipe

BLOCKS = [(layer, block) for layer, count in enumerate([3, 4, 23, 3], 1) for block in range(count)]
SMALL = {"image_size": 32, "hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
PROCESSOR = {
    "size": {"shortest_edge": 36},
    "crop_size": {"height": 32, "width": 32},
    "image_mean": [0.485, 0.456, 0.406],
    "image_std": [0.229, 0.224, 0.225],
}


def motion_backbone(path, rows):
    return load_backbone("motion", Recipe(backbone=str(path), rows=rows, precision="float32"))


@pytest.fixture(scope="module")
def kinetics(tmp_path_factory):
    """The file's path and its weights, made from the published layout, not from our network."""
    torch.manual_seed(0)
    weights = {"fc.weight": torch.zeros(400, 2048), "fc.bias": torch.zeros(400)}

    def add(conv, norm, outputs, inputs, side):
        kernel = torch.randn(outputs, inputs, side, side, side)
        weights[f"{conv}.weight"] = kernel / kernel[0].numel() ** 0.5
        for part, middle in {"weight": 0.8, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            weights[f"{norm}.{part}"] = middle + 0.1 * torch.rand(outputs)

    add("conv1", "bn1", 64, 3, 7)
    width = 64
    for layer, block in BLOCKS:
        name, inner = f"layer{layer}.{block}", 64 * 2**layer
        add(f"{name}.conv1", f"{name}.bn1", inner, width, 1)
        add(f"{name}.conv2", f"{name}.bn2", inner, inner // 32, 3)
        add(f"{name}.conv3", f"{name}.bn3", 2 * inner, inner, 1)
        if block == 0:
            add(f"{name}.downsample.0", f"{name}.downsample.1", 2 * inner, width, 1)
        width = 2 * inner
    path = tmp_path_factory.mktemp("kinetics") / "resnext-101-kinetics.pth"
    saved = {"arch": "resnext-101", "state_dict": {f"module.{k}": v for k, v in weights.items()}}
    torch.save(saved, path, _use_new_zipfile_serialization=False)
    return path, weights


def plain_resnext(weights, x):
    def unit(x, conv, norm, **options):
        x = F.conv3d(x, weights[f"{conv}.weight"], **options)
        parts = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = F.max_pool3d(unit(x, "conv1", "bn1", stride=(1, 2, 2), padding=3).relu(), 3, 2, 1)
    for layer, block in BLOCKS:
        name, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
        y = unit(x, f"{name}.conv1", f"{name}.bn1").relu()
        y = unit(y, f"{name}.conv2", f"{name}.bn2", stride=stride, padding=1, groups=32).relu()
        if block == 0:
            x = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride=stride)
        x = (x + unit(y, f"{name}.conv3", f"{name}.bn3")).relu()
    return x.mean((2, 3, 4))


def test_resnext_computes_what_the_published_layout_describes(kinetics, tmp_path):
    path, weights = kinetics
    backbone = motion_backbone(path, rows=4)
    windows = inputs_of(backbone, write_video(tmp_path / "a.mp4", noisy_frames(5)))
    assert windows.shape == (1, 16, 112, 112, 3)
    pixels = torch.tensor(windows - np.float32([114.7748, 107.7354, 99.4750]))
    expected = plain_resnext(weights, pixels.permute(0, 4, 1, 2, 3)).numpy()
    assert expected.shape == (1, 2048)
    assert expected.std() > 0.1
    np.testing.assert_allclose(backbone.embed(windows), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("rows", "starts"), [(60, [0, 8, 16, 24]), (2, [8, 24])])
def test_resnext_reads_consecutive_frames_and_pads_with_the_last(kinetics, tmp_path, rows, starts):
    video = write_video(tmp_path / "a.mp4", grey_frames(range(0, 35 * 7, 7)))
    numbers = inputs_of(motion_backbone(kinetics[0], rows), video).mean((2, 3, 4)) / 7
    assert numbers.round().tolist() == [[min(34, s + n) for n in range(16)] for s in starts]


def test_a_wrong_kinetics_file_gives_one_line_and_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "weights.pth"
    with pytest.raises(InputError, match=r"weights.pth: no such file"):
        motion_backbone(path, 1)
    for saved, cause in [
        (Trap(), "not a file of weights"),
        ({}, "not the weights of a 3D ResNeXt"),
    ]:
        torch.save({"state_dict": saved}, path)
        with pytest.raises(InputError, match=cause):
            motion_backbone(path, 1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("VideoMAE", {"num_frames": 4, "intermediate_size": 8}),
        ("Timesformer", {"num_frames": 4, "intermediate_size": 8}),
        ("Vivit", {"num_frames": 4, "intermediate_size": 8}),
        ("VJEPA2", {"frames_per_clip": 4, "crop_size": 32, "pred_num_hidden_layers": 1}),
    ],
)
def test_a_transformers_video_classifier_gives_a_motion_stream(tmp_path, family, options):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**SMALL, **options)
    getattr(transformers, f"{family}ForVideoClassification")(config).save_pretrained(tmp_path)
    name = "video_preprocessor_config.json" if family == "VJEPA2" else "preprocessor_config.json"
    (tmp_path / name).write_text(json.dumps(PROCESSOR))
    videos = [write_video(tmp_path / f"{n}.mp4", noisy_frames(n)) for n in (60, 2)]
    backbone = motion_backbone(tmp_path, rows=3)
    if family == "VJEPA2":  # its predictor's output would be thrown away
        backbone.model.predictor.forward = None
    long, short = features_of(backbone, videos)
    assert long.shape == short.shape == (3, 24)
    assert len(np.unique(long, axis=0)) == 3

    ramp = write_video(tmp_path / "ramp.mp4", grey_frames(range(0, 240, 4)))
    tenths = inputs_of(backbone, ramp).mean((2, 3, 4)) / 4
    np.testing.assert_allclose(tenths.ravel(), np.arange(2, 60, 5), atol=0.6)


def test_frames_are_prepared_as_the_models_own_processor_does(tmp_path):
    from transformers.models.videomae.image_processing_pil_videomae import VideoMAEImageProcessorPil

    processor = VideoMAEImageProcessorPil(**PROCESSOR)
    processor.save_pretrained(tmp_path)
    frame = Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 77, 3), np.uint8))
    preparation = read_preparation(str(tmp_path))
    ours = preparation.normalise(torch.tensor(preparation.fit(frame)))
    theirs = np.asarray(processor([frame], return_tensors="np")["pixel_values"])[0, 0]
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_an_image_model_is_refused_as_the_motion_stream(image_model):
    with pytest.raises(InputError, match="not a usable video model"):
        motion_backbone(image_model, 1)

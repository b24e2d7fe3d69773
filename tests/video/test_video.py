import wave
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from media import CODECS, features_of, grey_frames, noisy_frames, write_video

from alsonet.common.errors import InputError
from alsonet.features.backbones.embedding import BATCH_VECTORS, CLIPS_AHEAD, embed_videos
from alsonet.features.backbones.flow import FlowBackbone
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.backbones.pretrained import loading
from alsonet.store.recipes import Recipe
from alsonet.video.frames import even_frames


def levels(path, count):
    return [np.asarray(frame).mean() for frame in even_frames(path, count)]


@pytest.mark.parametrize("suffix", CODECS)
def test_frames_are_the_middles_of_equal_spans(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", grey_frames(range(0, 240, 12)))
    assert levels(path, 4) == pytest.approx([24, 84, 144, 204], abs=4)


def test_a_variable_frame_rate_and_a_late_start_are_sampled_in_time(tmp_path):
    ticks = [50, 51, 52, 53, 54, 55, 70, 89]
    path = write_video(tmp_path / "a.mkv", grey_frames(range(0, 240, 30)), ticks)
    assert levels(path, 4) == pytest.approx([150, 150, 180, 180], abs=4)


def test_a_short_video_repeats_its_frames(tmp_path):
    path = write_video(tmp_path / "a.mp4", grey_frames([40, 200]))
    assert levels(path, 4) == pytest.approx([40, 40, 200, 200], abs=4)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_frames_are_turned_upright(tmp_path, rotation):
    upright = np.zeros((32, 48, 3), np.uint8)
    upright[:16, :16] = 255
    stored = np.rot90(upright, -rotation // 90)  # the tag asks for an anticlockwise turn
    (frame,) = even_frames(write_video(tmp_path / "a.mp4", [stored] * 2, rotation=rotation), 1)
    assert np.abs(np.asarray(frame, float) - upright).mean() < 5


@pytest.mark.parametrize("kept", [0.3, 0.6, 0.85])
@pytest.mark.parametrize("name", ["a.mp4", "faststart.mp4", "a.mkv", "a.avi", "a.webm"])
def test_a_cut_short_video_is_refused(tmp_path, name, kept):
    options = {"movflags": "faststart"} if "faststart" in name else None
    path = write_video(tmp_path / name, noisy_frames(60), options=options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        levels(path, 8)


def test_other_bad_videos_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video at all\n" * 50)
    write_video(tmp_path / "real.mp4", grey_frames([0, 99]))
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with wave.open(str(tmp_path / "sound.mp4"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    causes = {"missing": "no such file", "empty": "is empty"}
    for name in ("missing", "empty", "text", "playlist", "sound"):
        with pytest.raises(InputError, match=f"{name}.mp4: .*{causes.get(name, 'not a video')}"):
            levels(tmp_path / f"{name}.mp4", 1)


@pytest.mark.parametrize(
    ("change", "moment"), [((1.5, 0, 0), 0), ((0, 1.5, 0), 1), ((0, 0, 1.5), 2)]
)
def test_flow_tells_a_movement_from_its_reverse(change, moment):
    def blob(x, y, radius):
        rows, columns = np.mgrid[:64, :64]
        return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / radius**2)

    pair = [blob(30, 34, 9), blob(*np.add((30, 34, 9), change))]
    forwards, backwards = FlowBackbone(2).embed(np.array([pair, pair[::-1]]))[:, -4:]
    assert np.abs(forwards).argmax() == moment
    assert forwards[moment] > 0.3
    assert backwards[moment] == pytest.approx(-forwards[moment])


def test_batches_span_clips_and_reading_stays_a_few_clips_ahead(monkeypatch):
    def read_clips(backbones, clip, threads):
        taken.append(clip)
        if clip == 5:
            raise InputError("bad")
        yield {"only": np.array([[clip, frame] for frame in range(3)])}

    monkeypatch.setattr("alsonet.features.backbones.embedding.read_footage", lambda clip: clip)
    monkeypatch.setattr("alsonet.features.backbones.embedding.read_clips", read_clips)
    batches, taken = [], []
    backbone = SimpleNamespace(embed=lambda inputs: batches.append(len(inputs)) or inputs)
    for clip, found in enumerate(embed_videos({"only": backbone}, range(100))):
        assert str(found) == "bad" if clip == 5 else found["only"][:, 0].tolist() == [clip] * 3
        assert len(taken) - clip <= CLIPS_AHEAD + 2 * (BATCH_VECTORS // 3 + 2)
    assert BATCH_VECTORS - 3 < min(batches[:-1]) <= max(batches) < BATCH_VECTORS + 3
    assert sum(batches) == 99 * 3


def test_a_classifier_without_a_pooler_never_gets_a_random_one(tmp_path):
    config = transformers.ViTConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        image_size=32,
    )
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}}'
    )
    video, found = write_video(tmp_path / "a.mp4", noisy_frames(4)), []
    for seed in (0, 1):
        torch.manual_seed(seed)
        found += features_of(
            load_backbone("appearance", Recipe(backbone=str(tmp_path), rows=2)), [video]
        )
    assert found[0].shape == (2, 8)
    np.testing.assert_array_equal(*found)


def test_a_folder_that_is_no_image_model_gives_one_line(tmp_path):
    with pytest.raises(InputError, match="not a usable image model") as caught:
        load_backbone("appearance", Recipe(backbone=str(tmp_path), rows=2))
    assert "\n" not in str(caught.value)


def test_only_a_hub_name_is_said_to_need_a_download(tmp_path):
    for name, is_on_hub in (("maker/model", True), (str(tmp_path), False)):
        with pytest.raises(InputError) as caught, loading(name, "image"):
            raise OSError("offline")
        assert ("downloadable" in str(caught.value)) == is_on_hub

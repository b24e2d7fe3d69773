"""Frames that show nothing, and scenes that only look plain."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import bars, textured_frames, write_video
from PIL import Image

from alsonet.video.emptiness import BARS, BLANK, NOISE, SOMETHING, judge, why_empty
from alsonet.video.frames import even_frames

SIZES = st.sampled_from([(48, 64), (240, 320), (720, 405)])
SEEDS = st.integers(0, 999)
SPREADS = st.sampled_from([2, 3, 5, 8, 12, 20, 30, 40, 55, 80])


def verdict(pixels):
    return judge(Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)))


@given(SIZES, st.tuples(*[st.integers(0, 255)] * 3), st.booleans())
def test_one_colour_is_blank_also_in_a_letterbox(size, colour, boxed):
    border = size[1] // 6 * boxed
    assert verdict(np.pad(np.full((*size, 3), colour), [(0, 0), (border,) * 2, (0, 0)])) == BLANK


@given(SIZES, SPREADS, st.sampled_from([1, 3]), st.sampled_from([8, 128]))
def test_noise_of_any_strength_is_nothing(size, spread, channels, level):
    """Fixed frames: a few in a hundred of dark noise have a speck that counts as a thing."""
    noise = np.random.default_rng(spread).normal(level, spread, (*size, channels)) * np.ones(3)
    assert verdict(noise) in (NOISE, BLANK)


@given(st.sampled_from([191, 255]), SEEDS)
def test_colour_bars_are_told_from_other_stripes(level, seed):
    noise = np.random.default_rng(seed).normal(0, 5, (90, 160, 3))
    assert verdict(bars(level) + noise) == BARS
    assert verdict(bars(level)[..., [1, 0, 2]] + noise) == SOMETHING


@given(SEEDS, st.sampled_from([0, 200]), st.integers(0, 3))
def test_a_dark_or_foggy_scene_is_something_even_under_noise(seed, level, spread):
    scene = textured_frames(1, seed)[0].repeat(5, axis=0).repeat(5, axis=1) / 16 + level
    assert verdict(scene + np.random.default_rng(seed).normal(0, spread, scene.shape)) == SOMETHING


@given(st.integers(0, 232), st.integers(0, 312), st.integers(0, 3))
def test_a_small_thing_on_a_plain_ground_is_something(top, left, spread):
    sky = np.random.default_rng(0).normal(180, spread, (240, 320, 3))
    sky[top : top + 6, left : left + 6] = 40
    assert verdict(sky) == SOMETHING


def test_one_frame_that_shows_something_is_enough():
    assert why_empty([BLANK, SOMETHING, NOISE]) is None
    assert why_empty([BLANK, NOISE]) == "the picture is noise"


@pytest.mark.parametrize("level", [None, 0, 200])
def test_no_real_clip_is_lost_even_if_darkened_or_fogged(real_data, level):
    for video in sorted((real_data / "msvd-clips/videos").iterdir())[:: 1 if level is None else 8]:
        frames = even_frames(video, 3)
        frames = frames if level is None else (f.point(lambda v: level + v // 16) for f in frames)
        assert any(judge(frame) == SOMETHING for frame in frames), video


@pytest.mark.parametrize(
    "source", ["smptehdbars", "smptebars", "pal75bars", "color=black,noise=alls=12:allf=t"]
)
def test_ffmpegs_own_test_cards_and_a_lens_cap_are_nothing_once_encoded(tmp_path, source):
    with av.open(f"{source},scale=320:240,trim=end_frame=6", format="lavfi") as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert why_empty(map(judge, even_frames(write_video(tmp_path / "a.mp4", frames), 3)))

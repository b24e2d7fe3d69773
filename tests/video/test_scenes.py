"""Changes of scene that are no plain cuts."""

import numpy as np
import pytest
from media import write_video
from PIL import Image

from alsonet.video.files import read_footage
from alsonet.video.scenes import find_cuts


def shot(seed, frames=40, pace=0.25):
    """A pan over a landscape with large shapes and fine grain."""
    rng = np.random.default_rng(seed)
    coarse, fine = (Image.fromarray(rng.integers(0, 256, (n, 8 * n, 3), np.uint8)) for n in (3, 36))
    land = sum(
        share * np.asarray(each.resize((576, 72), Image.Resampling.BICUBIC))
        for share, each in ((0.8, coarse), (0.2, fine))
    )
    return np.stack([land[:, round(pace * n) :][:, :128] for n in range(frames)])


def cuts_of(film, folder, borders=0):
    film = np.pad(film.astype(np.uint8), ((0, 0), (0, 0), (borders, borders), (0, 0)))
    return find_cuts(read_footage(write_video(folder / "a.mp4", film, encoder={"crf": "12"})))


@pytest.mark.parametrize("borders", [0, 128])
@pytest.mark.parametrize("length", [5, 10, 20])
def test_a_dissolve_is_one_change_at_its_middle(tmp_path, length, borders):
    share = np.clip((np.arange(60) - 30) / length + 0.5, 0, 1)[:, None, None, None]
    film = shot(length, 60) * (1 - share) + shot(0, 60) * share
    assert cuts_of(film, tmp_path, borders) == pytest.approx([3], abs=0.35)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("length", [3, 10, 25])
def test_a_dip_is_one_change_at_its_deepest(tmp_path, length, level):
    share = np.minimum(1, abs(np.arange(80) - 39.5) / length)[:, None, None, None]
    film = np.concatenate([shot(1), shot(2)]) * share + level * (1 - share)
    assert cuts_of(film, tmp_path) == pytest.approx([4], abs=0.35)


def test_a_blank_stretch_between_fades_is_a_scene_of_its_own(tmp_path):
    light = np.clip((abs(np.arange(80) - 39.5) - 10) / 15, 0, 1)[:, None, None, None]
    film = np.concatenate([shot(1), shot(2)]) * light
    assert cuts_of(film, tmp_path) == pytest.approx([3, 5], abs=0.15)


@pytest.mark.parametrize(("pace", "dusk"), [(0, 0.4), (1, 1), (6, 1)])
def test_a_pan_a_change_of_light_and_an_opening_fade_are_none(tmp_path, pace, dusk):
    light = np.interp(range(70), [0, 25, 40, 50], [0, 1, 1, dusk])[:, None, None, None]
    assert cuts_of(shot(3, 70, pace) * light, tmp_path) == []

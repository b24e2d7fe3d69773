import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsonet.features.backbones.embedding import embed_together
from alsonet.features.backbones.frame_skipping import FrameSkipper
from alsonet.features.backbones.loading import load_backbone
from alsonet.features.settings import ExtractSettings, computed_recipe
from alsonet.store.recipes import Recipe


class Counting:
    """Its vector is its input."""

    arithmetic, seen = None, 0

    def embed(self, inputs):
        self.seen += len(inputs)
        return inputs


@pytest.mark.parametrize(
    ("clip", "middle", "seen"),
    [
        ([[4, 0], [9, 9], [4, 2]], [4, 1], 2),  # a cosine of 0.89
        ([[4, 0], [9, 9], [4, 4]], [9, 9], 3),  # of 0.71
        ([[4, 0], [0, 4], [0, 4]], [0, 4], 2),
        ([[4, 0], [4, 0], [4, 2]], [4, 0], 2),
        ([[4, 0], [4, 0], [4, 0]], [4, 0], 1),
    ],
)
def test_the_middle_frame_is_looked_at_only_between_two_that_differ(clip, middle, seen):
    (found,) = embed_together(FrameSkipper(inner := Counting(), 0.8), [np.array(clip, float)])
    assert (found.tolist(), inner.seen) == ([clip[0], middle, clip[2]], seen)


@given(st.integers(0, 99), st.integers(0, 20))
def test_a_clips_features_do_not_depend_on_its_batch(seed, count):
    clips = list(np.random.default_rng(seed).random((count, 3, 3)))
    backbone = FrameSkipper(Counting(), 0.8)
    alone = [embed_together(backbone, [clip])[0] for clip in clips]
    np.testing.assert_array_equal(embed_together(backbone, clips), alone)


def test_only_new_recipes_of_three_siglip_frames_spare_one(siglip_model, image_model, tmp_path):
    def spares(recipe):
        return isinstance(load_backbone("appearance", recipe), FrameSkipper)

    def recipe(folder, **settings):
        return computed_recipe("appearance", str(folder), ExtractSettings(**settings))

    siglip = shutil.copytree(siglip_model, tmp_path / "my-SigLIP")
    assert spares(recipe(siglip, precision="float32"))
    stored = Recipe(backbone=str(siglip), rows=3, precision="float32")
    others = [recipe(siglip, rows=8), recipe(siglip, alike_frames=1), recipe(image_model)]
    assert not any(spares(r.model_copy(update={"precision": "float32"})) for r in [stored, *others])

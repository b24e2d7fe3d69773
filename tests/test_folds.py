from alsonet.datasets.clip import Clip
from scripts.folds import split_by_source


def test_each_clip_is_held_out_once_and_with_the_rest_of_its_video():
    videos = ["a_b", "-c", "d_1", "e", "f"]
    clips = [Clip(f"{v}_{n}_{n + 5}", "train", ("x",)) for v in videos for n in (0, 9)]
    held_out = [[c.name for c in fold if c.split == "val"] for fold in split_by_source(clips, 3)]
    assert sorted(name for fold in held_out for name in fold) == sorted(c.name for c in clips)
    for video in videos:
        assert any({f"{video}_0_5", f"{video}_9_14"} <= set(fold) for fold in held_out)

import numpy as np
import pytest

from alsonet.common.errors import InputError
from alsonet.data.clips import Clip
from alsonet.plus.texts import ClipText, Texts
from alsonet.store.features import Features, Stream
from alsonet.store.recipes import Recipe
from studies.folds import by_retrieval, by_text, compared, held_out, main


def test_each_clip_is_held_out_once_and_with_the_rest_of_its_video():
    videos = ["a_b", "-c", "d_1", "e", "f"]
    clips = [Clip(f"{v}_{n}_{n + 5}", "train", ("x",)) for v in videos for n in (0, 9)]
    folds = held_out(clips, 3)
    assert folds.sum(0).tolist() == [1] * 10
    assert (folds[:, ::2] == folds[:, 1::2]).all()


def test_features_that_show_the_subject_beat_noise():
    texts = ["a dog runs home", "the cat sleeps well", "two men cook rice"]
    clips = [Clip(f"clip{n}", "train", (texts[n % 3],)) for n in range(30)]
    noise = np.random.default_rng(0).normal(size=(30, 1, 3))

    def store(rows):
        return Features(
            {c.name: n for n, c in enumerate(clips)},
            {"appearance": Stream.of(rows)},
            {"appearance": Recipe(backbone=None, rows=1)},
        )

    telling = noise / 99 + np.eye(3)[np.arange(30) % 3, None]
    stores = {"telling": store(telling), "noise": store(noise)}
    own = [ClipText(name=c.name, has_input=True, captions=c.captions, classes=[]) for c in clips]
    book = Texts(own, np.eye(3)[np.arange(30) % 3])
    for scores in by_retrieval(clips, stores, 5), by_text(clips, stores, 5, book):
        assert scores["telling"].mean() > 900 > 600 > scores["noise"].mean()


def test_the_interval_is_of_each_clips_gain_and_not_of_its_score():
    baseline = np.arange(0.0, 100, 10)
    expected = {"cider": 47, "cider_diff": 2, "cider_diff_low": 2, "cider_diff_high": 2}
    assert compared(baseline + 2, baseline) == expected


def test_a_dataset_without_features_is_named_with_the_command_that_makes_them(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="dvc repro extract@first"):
        main("retrieval", "5", "first", "second")

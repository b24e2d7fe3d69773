import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import CPU, SHAPE, job_with

from alsonet.data.synthetic import synthetic_dataset
from alsonet.store.corpus import PAD
from alsonet.store.features import Stream
from alsonet.training.batches import TrainingSet, draw_masks
from alsonet.training.distributed import Share
from alsonet.training.settings import TrainSettings

CORPUS, FEATURES = synthetic_dataset(SHAPE)
seeds = st.integers(0, 999)


def numbered_vectors(count):
    return Stream.of([np.full((2, 1), -1), np.arange(count)[:, None], np.full((2, 1), -1)])


@pytest.mark.parametrize(
    ("rows", "expected"), [(1, [0] * 4), (2, [0, 0, 1, 1]), (4, [0, 1, 2, 3]), (12, [1, 4, 7, 10])]
)
def test_evaluation_takes_the_middle_of_each_span(rows, expected):
    assert numbered_vectors(rows).take(np.array([1]), 4, None).ravel().tolist() == expected


@given(st.integers(1, 8), st.integers(0, 30), seeds)
def test_training_draws_one_row_from_each_span_and_reaches_every_row(count, extra, seed):
    stream = numbered_vectors(count + extra)
    drawn = stream.take(np.ones(2000, int), count, np.random.default_rng(seed))[..., 0]
    assert (drawn.max(0)[:-1] < drawn.min(0)[1:]).all()
    assert set(drawn.ravel()) == set(range(count + extra))


@given(st.floats(0, 1), st.floats(0, 1), seeds)
def test_masks_keep_to_the_ratio_and_hide_one_word_at_least(one, other, seed):
    low, high = sorted([one, other])
    job = job_with(train=TrainSettings(min_mask_ratio=low, max_mask_ratio=high))
    tokens = TrainingSet(CORPUS, FEATURES, job).tokens
    masked = draw_masks(tokens, job, np.random.default_rng(seed))
    lengths, counts = (tokens != PAD).sum(1), masked.sum(1)
    assert not masked[tokens == PAD].any()
    assert (counts >= np.maximum(1, low * lengths - 0.5)).all()
    assert (counts <= np.maximum(1, high * lengths + 0.5)).all()


@given(st.integers(2, 25), st.sampled_from([None, 1, 3, 9]), seeds)
def test_an_epoch_takes_each_clips_quota_once_on_any_number_of_processes(batch, quota, seed):
    train = TrainSettings(batch_size=batch, captions_per_clip=quota, min_epoch_steps=1)
    job = job_with(seed=seed, train=train)
    data = TrainingSet(CORPUS, FEATURES, job)
    plan = data.epoch_plan(0)
    chosen = np.concatenate(plan)
    assert len(set(chosen)) == len(chosen)
    assert set(np.bincount(data.clip_of_caption[chosen])) == {min(quota or 4, 4)}
    assert all(len(step) == batch for step in plan[:-1]) and len(plan[-1]) >= 2
    assert list(map(list, plan)) == list(map(list, data.epoch_plan(0, processes=2)))


@given(st.integers(1, 30))
def test_few_captions_are_gone_over_evenly_until_the_epoch_has_its_steps(steps):
    job = job_with(train=TrainSettings(batch_size=10, min_epoch_steps=steps))
    plan = TrainingSet(CORPUS, FEATURES, job).epoch_plan(0)
    assert len(plan) == steps + steps % 2
    assert np.bincount(np.concatenate(plan)).tolist() == [len(plan) // 2] * 20


def test_captions_are_drawn_afresh_each_epoch():
    data = TrainingSet(CORPUS, FEATURES, job_with(train=TrainSettings(captions_per_clip=2)))
    assert set(data.epoch_plan(0)[0]) != set(data.epoch_plan(1)[0])


@given(st.integers(2, 4), st.integers(4, 20), seeds)
def test_the_shares_of_a_batch_make_up_the_whole(processes, size, step):
    data, captions = TrainingSet(CORPUS, FEATURES, job_with()), np.arange(size)
    whole = data.batch(captions, 0, step, Share(size), CPU)
    shares = [
        data.batch(captions, 0, step, Share(size, rank, processes), CPU)
        for rank in range(processes)
    ]
    assert np.array_equal(np.concatenate([s.targets for s in shares]), whole.targets)
    joined = np.concatenate([share.features["motion"] for share in shares])
    assert np.array_equal(joined, whole.features["motion"])

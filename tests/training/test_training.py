import pytest
import torch
from tiny import NETWORK, SHAPE, TEACHER_JOB, job_with

from alsonet.captioning.benchmark import run_benchmark
from alsonet.common import team
from alsonet.common.errors import InputError
from alsonet.common.workers import RuntimeSettings
from alsonet.data.synthetic import synthetic_dataset
from alsonet.training.loop import Validation, train
from alsonet.training.settings import TrainSettings
from alsonet.training.trainer import Trainer, build_network

CORPUS, FEATURES = synthetic_dataset(SHAPE)


def run(scores, resume_file=None, **settings):
    """Train with dropout for four epochs, whose validation scores are `scores`."""
    job = job_with(
        train=TrainSettings(epochs=4, min_epoch_steps=1, batch_size=8, **settings),
        network=NETWORK.model_copy(update={"dropout": 0.3}),
    )
    trainer = Trainer(job, CORPUS, FEATURES, team.start_accelerator(RuntimeSettings()))
    scores, seen = iter(scores), []

    def caption(network, clips):
        seen.append({name: value.clone() for name, value in network.state_dict().items()})
        return list(clips)

    history = train(trainer, Validation(["a"], caption, lambda _: next(scores)), resume_file)
    return trainer.network.state_dict(), history, seen


def test_the_best_validation_epoch_is_kept():
    weights, history, seen = run([1, 5, 3, 2])
    torch.testing.assert_close(weights, seen[1], rtol=0, atol=0)
    assert history[-1]["total"] < history[0]["total"]


@pytest.mark.parametrize(("share", "epochs"), [(0.01, 1), (0.75, 3), (1, 4)])
def test_the_last_epochs_are_averaged_whatever_their_scores(share, epochs):
    weights, _, seen = run([9, 5, 3, 2], average_last=share)
    for name, value in weights.items():
        last = torch.stack([each[name] for each in seen[-epochs:]])
        torch.testing.assert_close(value, last.mean(0) if value.is_floating_point() else last[-1])


def test_patience_ends_a_training_that_no_longer_improves(monkeypatch):
    monkeypatch.setattr(Trainer, "patience", 2)
    assert len(run([5, 4, 5, 9])[1]) == 3
    assert len(run([5, 4, 6, 1])[1]) == 4


def test_the_learning_rate_decays_to_its_floor():
    _, history, _ = run(range(4), learning_rate_decay=0.4)
    assert [row["learning_rate"] for row in history] == pytest.approx([5e-4, 2e-4, 8e-5, 5e-5])


@pytest.mark.parametrize(
    ("scores", "share"), [([1, 2, 3, 4], 0), ([1, 9, 3, 4], 0), ([1, 2, 3, 4], 0.75)]
)
def test_a_resumed_training_ends_exactly_as_an_unbroken_one(tmp_path, scores, share):
    expected, expected_history, _ = run(scores, average_last=share)
    with pytest.raises(StopIteration):
        run(scores[:2], tmp_path / "state.pt", average_last=share)
    weights, history, seen = run(scores[2:], tmp_path / "state.pt", average_last=share)
    assert len(seen) == 2
    assert history == expected_history
    torch.testing.assert_close(weights, expected, rtol=0, atol=0)


def test_divergence_is_an_error_not_a_model():
    with pytest.raises(InputError, match="diverged"):
        run(range(4), learning_rate=1e30)


def test_a_parallel_model_starts_from_the_teacher_and_the_verbs_log_odds():
    teacher = build_network(TEACHER_JOB.model_copy(update={"seed": 5}), CORPUS, FEATURES, None)
    network = build_network(job_with(), CORPUS, FEATURES, teacher)
    assert all(torch.equal(network.state_dict()[k], v) for k, v in teacher.state_dict().items())
    expected = [(count + 0.5) / (SHAPE.clips + 1) for count in CORPUS.verb_clip_counts()]
    assert network.action_predictor.classify.bias.sigmoid().tolist() == pytest.approx(expected)


def test_the_benchmark_turns_times_into_the_right_figures(monkeypatch):
    monkeypatch.setattr("alsonet.evaluation.timing.timed", lambda call: (call(), 0.25))
    results = run_benchmark(SHAPE, NETWORK, rounds=1)
    decoding = ["latency_ms", "decode_clips_per_s"]
    rates = ["train_captions_per_s", *decoding, "ar_latency_ms"]
    assert list(results["matmul_share"]) == rates
    captions, clips = SHAPE.clips * SHAPE.captions_per_clip, SHAPE.held_out_clips
    assert [results[name] for name in rates] == [4 * captions, 250, 4 * clips, 250]
    assert results["matmul_share"]["decode_clips_per_s"] > 5 * results["matmul_share"]["latency_ms"]
    assert 100 < results["peak_memory_mb"] < 100_000
    assert [results["shape"][key] for key in ("vocabulary", "width", "batch")] == [24, 16, 64]

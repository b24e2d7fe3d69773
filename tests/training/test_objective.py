"""The packed training step against the plain reference, and where its gradients go."""

from itertools import combinations

import numpy as np
import pytest
import reference
import torch
from tiny import NETWORK, TEACHER_JOB, WEIGHTS, gradients, job_with, objective_and_batch

from alsonet.common.errors import InputError
from alsonet.model.layers import Dropout
from alsonet.training import batches

DEEP = NETWORK.model_copy(update={"layers": 2})
ENCODERS = {"encoders.appearance", "encoders.motion"}
ACTION = {"action_predictor.hidden", "action_predictor.classify"}
SUMMARY = ENCODERS | ACTION | {"action_predictor.project"}
DECODER = SUMMARY | {"embeddings", "layer"}
ALIGNMENT = ENCODERS | {"embeddings", "skeleton"}


def parts(found):
    def part(name):
        first, second, *_ = name.removeprefix("network.").split(".")
        if first == "decoder":
            return "embeddings" if second in ("words", "positions") else "layer"
        return f"{first}.{second}" if first in ("encoders", "action_predictor") else first

    return {part(name) for name in found}


def assert_same_gradients(module, loss, expected_loss):
    found, expected = gradients(module, loss), gradients(module, expected_loss)
    for name in found.keys() | expected.keys():
        difference = found.get(name, torch.zeros(())) - expected.get(name, torch.zeros(()))
        assert difference.abs().max() < 2e-5, name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "branches",
    [
        {},
        {"inter_loss": "pairwise", "action_loss": "printed", "action_input": "motion"},
        {"network": DEEP},
    ],
)
def test_losses_and_gradients_match_the_padded_reference(seed, branches, monkeypatch):
    drawn, draw = [], batches.draw_masks
    monkeypatch.setattr(batches, "draw_masks", lambda *a: drawn.append(draw(*a)) or drawn[0])
    objective, batch, data, captions = objective_and_batch(job_with(seed=seed, **branches))
    found = objective(batch)
    expected = reference.losses(
        objective,
        batch.features,
        data.clip_of_caption[captions],
        torch.tensor(data.tokens[captions]).long(),
        torch.tensor(data.is_visual[captions]),
        torch.tensor(drawn[0]),
        batch.length_histograms,
        batch.verb_labels,
    )
    for name in WEIGHTS:
        assert found[name].item() == pytest.approx(expected[name].item(), rel=1e-4), name
        assert_same_gradients(objective, found[name], expected[name])
    lambdas = {"template": 0.8, "intra": 0.6, "inter": 0.6, "action": 0.7}
    total = sum(lambdas.get(name, 1) * loss.item() for name, loss in expected.items())
    assert found["total"].item() == pytest.approx(total, rel=1e-5)


@pytest.mark.parametrize("network", [NETWORK, DEEP])
def test_teacher_loss_matches_the_padded_reference(network):
    job = TEACHER_JOB.model_copy(update={"network": network})
    objective, batch, data, captions = objective_and_batch(job)
    tokens = torch.tensor(data.tokens[captions]).long()
    found = objective(batch)["total"]
    expected = reference.teacher_loss(objective.network, batch.features, tokens)
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)
    assert_same_gradients(objective, found, expected)


@pytest.mark.parametrize(
    ("loss", "reached"),
    [
        ("length", SUMMARY | {"length_predictor"}),
        ("caption", DECODER),
        ("template", DECODER),
        ("intra", ALIGNMENT),
        ("inter", ALIGNMENT),
        ("skeleton", DECODER),
        ("action", ENCODERS | ACTION),
    ],
)
def test_each_loss_reaches_only_its_own_parts(loss, reached):
    objective, batch, *_ = objective_and_batch(job_with())
    assert parts(gradients(objective, objective(batch)[loss])) == reached


def test_skeleton_loss_has_no_path_but_the_word_probabilities():
    objective, batch, *_ = objective_and_batch(job_with())
    to_logits = objective.network.decoder.to_logits
    to_logits.register_forward_pre_hook(lambda _, inputs: inputs[0].detach())
    found = gradients(objective, objective(batch)["skeleton"])
    assert list(found) == ["network.decoder.to_logits.weight"]


@pytest.mark.parametrize("stream", ["appearance", "motion"])
def test_the_predictor_sees_only_its_stream_and_the_decoder_both(stream):
    objective, batch, *_ = objective_and_batch(job_with(action_input=stream))
    found = objective(batch)
    assert parts(gradients(objective, found["action"])) == ACTION | {f"encoders.{stream}"}
    assert parts(gradients(objective, found["caption"])) >= ENCODERS


def test_only_the_printed_action_loss_never_lowers_a_verb():
    for form, lowers in [("printed", False), ("cross_entropy", True)]:
        objective, batch, *_ = objective_and_batch(job_with(action_loss=form))
        found = gradients(objective, objective(batch)["action"])
        assert (found["network.action_predictor.classify.bias"] > 0).any() == lowers


@pytest.mark.parametrize("dropped", ["intra", "inter", "skeleton"])
def test_dropping_a_loss_removes_exactly_its_gradient(dropped):
    whole, batch, *_ = objective_and_batch(job_with())
    less, *_ = objective_and_batch(job_with({k: w for k, w in WEIGHTS.items() if k != dropped}))
    found = whole(batch)
    expected = gradients(whole, found["total"] - WEIGHTS[dropped] * found[dropped])
    torch.testing.assert_close(gradients(less, less(batch)["total"]), expected)


@pytest.mark.parametrize(
    "without",
    [c for n in range(5) for c in combinations(["intra", "inter", "skeleton", "action"], n)],
)
def test_no_variant_has_an_unused_weight(without):
    weights = {name: weight for name, weight in WEIGHTS.items() if name not in without}
    objective, batch, *_ = objective_and_batch(job_with(weights))
    objective(batch)["total"].backward()
    assert all(w.grad is not None for w in objective.parameters() if w.requires_grad)


def test_captions_with_no_visual_word_add_nothing_and_give_no_nan():
    for form in ("printed", "pairwise"):
        objective, batch, data, captions = objective_and_batch(job_with(inter_loss=form))
        data.is_visual[:] = False
        found = objective(data.batch(captions, 0, 0, batch.share, torch.device("cpu")))
        assert [found[name].item() for name in ("intra", "inter", "skeleton")] == [0, 0, 0]
        found["total"].backward()
        assert all(weight.grad.isfinite().all() for weight in objective.parameters())


def test_the_step_runs_in_mixed_precision():
    objective, batch, *_ = objective_and_batch(job_with())
    with torch.autocast("cpu", torch.bfloat16):
        mixed = objective(batch)["total"]
    mixed.backward()
    assert mixed.item() == pytest.approx(objective(batch)["total"].item(), rel=0.02)


def test_an_unknown_loss_is_named():
    with pytest.raises(InputError, match="unknown loss 'capton'"):
        objective_and_batch(job_with({"capton": 1}))


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_keeps_the_right_share_and_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(999, 401)).numpy()
    assert (dropped == 0).mean() == pytest.approx(rate, abs=0.003)
    assert np.unique(dropped).tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)

"""Each loss against a case worked out on paper."""

from math import e, exp, log

import pytest
import torch

from alsonet.training import losses
from alsonet.training.skeleton import Skeleton, visual_groups


def tensor(values):
    return torch.tensor(values, dtype=torch.float32)


def test_action_loss_divides_by_the_positives():
    logits = tensor([[0, log(3), -log(3)]] * 2)  # probabilities 1/2, 3/4, 1/4
    found = losses.action_loss(logits, tensor([[1, 1, 0], [0, 0, 0]]))
    expected = [-log(1 / 2 * 3 / 4 * 3 / 4) / 2, -log(1 / 2 * 1 / 4 * 3 / 4)]
    assert found.tolist() == pytest.approx(expected)


def test_printed_action_loss_gives_a_negative_a_constant():
    found = losses.printed_action_loss(tensor([[log(3), 9], [log(3), -9]]), tensor([[1, 0]] * 2))
    assert found.tolist() == pytest.approx([log(1 + exp(-0.75)) + log(2)] * 2)


def test_length_loss_sums_over_lengths():
    found = losses.length_loss(tensor([[0, log(2), 0]]), tensor([[0.75, 0.25, 0]]))
    assert found.item() == pytest.approx(0.75 * log(0.75 / 0.25) + 0.25 * log(0.25 / 0.5))


def test_word_loss():
    found = losses.word_loss(tensor([[0.2, 0.8], [0.6, 0.4]]).log(), torch.tensor([1, 1]))
    assert found.tolist() == pytest.approx([-log(0.8), -log(0.4)])


def test_intra_loss_adds_both_directions():
    groups, rows = tensor([[[2, 0], [3, 4]]]), tensor([[[5, 0], [0, 7]]])  # cosines 1, 0, 0.6, 0.8
    to_rows = -log(e / (e + 1)) - log(exp(0.8) / (exp(0.6) + exp(0.8)))
    to_groups = -log(e / (e + exp(0.6))) - log(exp(0.8) / (1 + exp(0.8)))
    found = losses.intra_loss(losses.unit(groups), losses.unit(rows))
    assert found.item() == pytest.approx((to_rows + to_groups) / 2)


def test_clip_similarity_sums_the_row_cosines():
    groups, rows = tensor([[[2, 0], [3, 4]]]), tensor([[[5, 0], [0, 7]], [[0, 1], [-1, 0]]])
    found = losses.clip_similarity(losses.unit(groups), losses.unit(rows))
    assert found[0].tolist() == pytest.approx([1.8, -0.6])


def test_inter_loss_never_takes_a_clip_as_its_own_negative():
    clips = torch.tensor([0, 0, 1])
    similarity = tensor([[4, 99, 1], [99, 2, 2], [3, 1, 6]]).log()
    found = losses.inter_loss(similarity, clips[:, None] != clips)
    expected = [-log(4 / 5 * 4 / 7), -log(2 / 4 * 2 / 3), -log(6 / 10 * 6 / 9)]
    assert found.tolist() == pytest.approx(expected)


def test_skeleton_loss_is_one_softmax_over_all_values():
    target, predicted = tensor([[[1, 1], [2, 4]]]).log(), torch.zeros(1, 2, 2)
    expected = sum(p * log(p / 0.25) for p in (1 / 8, 1 / 8, 1 / 4, 1 / 2))
    assert losses.skeleton_loss(predicted, target).item() == pytest.approx(expected)


def test_visual_groups_ignore_padding():
    skeleton = Skeleton(1)
    skeleton.key_value.weight.data = tensor([[1], [10]])
    words = skeleton.read(tensor([[1], [2], [-5]]), torch.tensor([[0, 1], [2, 3], [3, 3]]))
    found = visual_groups(torch.full((3, 1, 1), log(3)), words)  # weights 3 : 9 in the first
    assert found.flatten().tolist() == pytest.approx([17.5, -50, 0])

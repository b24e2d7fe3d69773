import pytest
import torch
import torch.nn.functional as F
from tiny import SHAPE, job_with

from alsonet.common import team, threads
from alsonet.common.workers import RuntimeSettings
from alsonet.data.synthetic import synthetic_dataset
from alsonet.model import layers
from alsonet.training.trainer import build_network


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(1,), (32,), (45,), (3, 7)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_the_plain_layers_values_and_gradients(shape, has_bias, monkeypatch):
    monkeypatch.setattr(layers, "onednn_is_quicker", lambda: True)
    monkeypatch.setattr(threads, "bfloat16_products", False)
    torch.manual_seed(0)
    shapes = [(*shape, 260), (300, 260), (300,)][: 2 + has_bias]
    inputs = [torch.randn(each, requires_grad=True) for each in shapes]
    outer = torch.randn(*shape, 300)

    ours, plain = layers.training_linear(*inputs), F.linear(*inputs)
    assert "OneDnn" in ours.grad_fn.next_functions[0][0].name()
    got, wanted = ([y, *torch.autograd.grad(y, inputs, outer)] for y in (ours, plain))
    torch.testing.assert_close(got, wanted, atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(not threads.has_bfloat16(), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("rows", [1, 32, 45])
def test_bfloat16_products_are_exact_on_small_whole_numbers_and_close_on_others(rows, monkeypatch):
    monkeypatch.setattr(threads, "bfloat16_products", True)
    torch.manual_seed(0)
    for draw, error in [(lambda size: torch.randint(-1, 2, size).float(), 0), (torch.randn, 0.01)]:
        inputs = [draw(each).requires_grad_() for each in [(rows, 260), (300, 260), (300,)]]
        outer, both = draw((rows, 300)), (layers.training_linear(*inputs), F.linear(*inputs))
        assert torch.equal(*both) == (error == 0)
        got, wanted = ([y, *torch.autograd.grad(y, inputs, outer)] for y in both)
        for own, plain in zip(got, wanted, strict=True):
            assert own.dtype == torch.float32 and (own - plain).norm() <= error * plain.norm()


@pytest.mark.parametrize(
    ("setting", "has", "used"), [("auto", 1, 1), ("auto", 0, 0), ("none", 1, 0)]
)
def test_a_cpu_trains_in_bfloat16_only_if_it_has_it_and_may(setting, has, used, monkeypatch):
    monkeypatch.setattr(threads, "bfloat16_products", None)
    monkeypatch.setattr(team, "has_bfloat16", lambda: has)
    monkeypatch.setattr(team, "usable_gpus", lambda: 0)
    accelerator = team.start_accelerator(RuntimeSettings(mixed_precision=setting))
    assert team.precision_of(accelerator) == ("bf16 in large layers" if used else "float32")


@pytest.mark.parametrize("fault", ["gone", "other arguments", "other result"])
def test_plain_layers_stand_in_when_torchs_private_operator_changes(fault, monkeypatch):
    def changed(x, weight, bias=None):
        if fault == "other result":
            return x @ torch.ones(3, 4)
        raise AttributeError if fault == "gone" else RuntimeError

    monkeypatch.setattr(layers, "onednn_is_quicker", lambda: True)
    monkeypatch.setattr(layers, "onednn_linear", changed)
    uncached = layers.onednn_works.__wrapped__
    monkeypatch.setattr(layers, "onednn_works", uncached)
    x, weight = torch.randn(5, 260), torch.randn(300, 260)
    assert torch.equal(layers.training_linear(x, weight), F.linear(x, weight))
    network = build_network(job_with(), *synthetic_dataset(SHAPE), None)
    assert layers.prepack(network) is network

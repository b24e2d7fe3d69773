import pytest
import torch
import torch.nn.functional as F
from tiny import SHAPE, job_with

from alsonet.data.synthetic import synthetic_dataset
from alsonet.model import layers
from alsonet.training.trainer import build_network


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(1,), (32,), (45,), (3, 7)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_the_plain_layers_values_and_gradients(shape, has_bias, monkeypatch):
    monkeypatch.setattr(layers, "onednn_is_quicker", lambda: True)
    torch.manual_seed(0)
    shapes = [(*shape, 260), (300, 260), (300,)][: 2 + has_bias]
    inputs = [torch.randn(each, requires_grad=True) for each in shapes]
    outer = torch.randn(*shape, 300)

    ours, plain = layers.training_linear(*inputs), F.linear(*inputs)
    assert "OneDnn" in ours.grad_fn.next_functions[0][0].name()
    got, wanted = ([y, *torch.autograd.grad(y, inputs, outer)] for y in (ours, plain))
    torch.testing.assert_close(got, wanted, atol=1e-3, rtol=1e-4)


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

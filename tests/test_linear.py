import pytest
import torch
import torch.nn.functional as F

from alsonet.model import linear


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(1,), (32,), (45,), (3, 7)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_the_plain_layers_values_and_gradients(shape, has_bias, monkeypatch):
    monkeypatch.setattr(linear, "ONEDNN_IS_QUICKER", True)
    torch.manual_seed(0)
    shapes = [(*shape, 260), (300, 260), (300,)][: 2 + has_bias]
    inputs = [torch.randn(each, requires_grad=True) for each in shapes]
    outer = torch.randn(*shape, 300)

    ours, plain = linear.training_linear(*inputs), F.linear(*inputs)
    assert "OneDnn" in ours.grad_fn.next_functions[0][0].name()
    got, wanted = ([y, *torch.autograd.grad(y, inputs, outer)] for y in (ours, plain))
    torch.testing.assert_close(got, wanted, atol=1e-3, rtol=1e-4)

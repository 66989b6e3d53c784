"""Recurrent modules, which torch_npu sends to aclnn or to graph operators by shape and dtype."""

import copy
from collections.abc import Callable

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from .accuracy import DTYPES, assert_matches

MODULES: dict[str, Callable[[], nn.Module]] = {
    "one LSTM layer": lambda: nn.LSTM(24, 40),
    "LSTM": lambda: nn.LSTM(24, 40, 2, bidirectional=True, batch_first=True),
    "GRU": lambda: nn.GRU(24, 40, 2, bidirectional=True),
    "LSTM cell": lambda: nn.LSTMCell(24, 40),
}


def results(module: nn.Module, x: torch.Tensor, device: str, dtype: torch.dtype) -> torch.Tensor:
    """All outputs and gradients, end to end."""
    module = copy.deepcopy(module).to(device, dtype)
    x = x.to(device, dtype, copy=True).requires_grad_()
    outputs = tree_leaves(module(x))
    loss = torch.stack([it.sum() for it in outputs]).sum()
    gradients = torch.autograd.grad(loss, [x, *module.parameters()])
    return torch.cat([it.detach().cpu().flatten() for it in (*outputs, *gradients)])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", MODULES)
def test_outputs_and_gradients(name: str, dtype: torch.dtype) -> None:
    module = MODULES[name]().to(dtype)
    x = torch.randn((6, 24) if "cell" in name else (5, 6, 24)).to(dtype)
    with torch.backends.mkldnn.flags(enabled=False):
        on_cpu, exact = (results(module, x, "cpu", it) for it in (dtype, torch.float64))
    assert_matches(results(module, x, "npu", dtype), on_cpu, exact)


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
@torch.no_grad()
def test_inference(name: str) -> None:
    """In eval mode, torch_npu passes no lists for the gates."""
    module, x = MODULES[name]().eval(), torch.randn(5, 6, 24)
    places = ("npu", torch.float32), ("cpu", torch.float32), ("cpu", torch.float64)
    with torch.backends.mkldnn.flags(enabled=False):
        found, on_cpu, exact = (copy.deepcopy(module).to(*it)(x.to(*it))[0].cpu() for it in places)
    assert_matches(found, on_cpu, exact)

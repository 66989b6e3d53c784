"""Twenty optimiser steps follow the CPU's loss curve."""

import copy
from collections.abc import Callable
from functools import partial

import pytest
import torch
import torch_npu
from torch.nn import functional

from clients.torch_npu.networks import Transformer, convolutional_network
from clients.torch_npu.suite.accuracy import assert_matches, precision

STEPS = 20
Batch = tuple[torch.Tensor, torch.Tensor]
Task = tuple[torch.nn.Module, list[Batch]]
MakeOptimizer = Callable[..., torch.optim.Optimizer]

ADAMW = partial(torch.optim.AdamW, lr=5e-3)
SGD = partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=1e-4)


def language_task(dropout: float = 0) -> Task:
    """The next token is this one plus one."""
    tokens = torch.randint(50, (STEPS, 8, 24))
    return Transformer(50, 24, 32, 2, dropout), [(it, (it.flatten() + 1) % 50) for it in tokens]


def image_task() -> Task:
    """The class is the brightest channel."""
    labels = torch.randint(3, (STEPS, 16))
    images = torch.randn(STEPS, 16, 3, 8, 8) + functional.one_hot(labels)[..., None, None]
    return convolutional_network(4, 3), list(zip(images, labels, strict=True))


def train(
    task: Task, make_optimizer: MakeOptimizer, device: str, dtype: torch.dtype
) -> torch.Tensor:
    """Each sample's loss at each step. Their means alone would be too few to compare errors by."""
    stored = torch.promote_types(dtype, torch.float32)
    model = copy.deepcopy(task[0]).to(device, stored)
    optimizer = make_optimizer(model.parameters())
    scaler = torch.GradScaler(device, init_scale=256, enabled=dtype == torch.float16)
    curve = []
    for inputs, labels in task[1]:
        with precision(device, dtype):
            logits = model(inputs.to(device, stored if inputs.is_floating_point() else None))
        losses = functional.cross_entropy(logits.to(stored), labels.to(device), reduction="none")
        optimizer.zero_grad()
        torch.autograd.backward(scaler.scale(losses.mean()))
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        curve.append(losses.detach().cpu())
    return torch.stack(curve)


def assert_learns(curve: torch.Tensor) -> None:
    assert curve[-1].mean() < curve[0].mean() / 2


def check_curve(task: Task, make_optimizer: MakeOptimizer, dtype: torch.dtype) -> None:
    on_npu = train(task, make_optimizer, "npu", dtype)
    assert_learns(on_npu)
    on_cpu, exact = (train(task, make_optimizer, "cpu", it) for it in (dtype, torch.float64))
    assert_matches(on_npu, on_cpu, exact)


@pytest.mark.parametrize("form", [{"foreach": True}, {"foreach": False}, {"fused": True}], ids=str)
def test_transformer_with_adamw(form: dict[str, bool]) -> None:
    check_curve(language_task(), partial(ADAMW, **form), torch.float32)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_transformer_under_autocast(dtype: torch.dtype) -> None:
    check_curve(language_task(), ADAMW, dtype)


@pytest.mark.parametrize("foreach", [True, False])
def test_convolutional_network_with_sgd(foreach: bool) -> None:
    check_curve(image_task(), partial(SGD, foreach=foreach), torch.float32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_both_learn_in_any_mode(dtype: torch.dtype) -> None:
    """With dropout, or where halves tip a ReLU the other way, there is no one curve to follow."""
    assert_learns(train(language_task(dropout=0.1), ADAMW, "npu", dtype))
    assert_learns(train(image_task(), SGD, "npu", dtype))


def test_gradient_scaler_skips_a_step_that_overflows() -> None:
    weight = torch.nn.Parameter(torch.ones(4, device="npu"))
    optimizer, scaler = torch.optim.SGD([weight], lr=1), torch_npu.npu.amp.GradScaler(2.0**16)
    for scale, value in (2.0**15, 1), (2.0**15, 0):
        optimizer.zero_grad()
        scaler.scale(weight.half().float().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert (scaler.get_scale(), weight.tolist()) == (scale, [value] * 4)

"""Layers, losses and optimisers that torch_npu sends by name."""

import functools

import torch
from torch.nn import functional

from .sample import BOOL, Sample, gradients, rand, samples


@samples("Mish")
def _(dtype):
    yield Sample([rand((3, 70), dtype)], functional.mish)


@samples("MishGrad")
def _(dtype):
    inputs = [rand((3, 70), dtype), rand((3, 70), dtype)]
    yield Sample(inputs, lambda grad, x: gradients(functional.mish, [x], grad))


@samples("MatMulV2")
def _(dtype):
    inputs = [rand((5, 7), dtype), rand((3, 7), dtype), rand((3,), dtype)]
    yield Sample(inputs, functional.linear, {"transpose_x2": True, "offset_x": 0})


def masked_softmax_samples(dtype, count, reference):
    mask = rand((2, 1, 5, 37), BOOL)
    mask[0, 0, 1] = True
    for causal in False, True:
        hidden = torch.ones_like(mask).triu(1) if causal else mask
        inputs = [*(rand((2, 3, 5, 37), dtype, 0, 1) for _ in range(count)), mask]
        attributes = {"scale": 0.5, "fixed_triu_mask": causal}
        yield Sample(inputs, functools.partial(reference, hidden), attributes)


@samples("ScaledMaskedSoftmax")
def _(dtype):
    def reference(hidden, x, _mask):
        return (x * 0.5).masked_fill(hidden, -10000).softmax(-1)

    return masked_softmax_samples(dtype, 1, reference)


@samples("ScaledMaskedSoftmaxGrad")
def _(dtype):
    def reference(hidden, grad, y, _mask):
        return torch._softmax_backward_data(grad, y, -1, y.dtype).masked_fill(hidden, 0) * 0.5

    return masked_softmax_samples(dtype, 2, reference)


@samples("SoftmaxCrossEntropyWithLogits")
def _(dtype):
    def reference(x, labels):
        return functional.cross_entropy(x, labels, reduction="none"), x.softmax(1) - labels

    yield Sample([rand((5, 37), dtype), rand((5, 37), dtype).softmax(1)], reference)


def adam(var, m, v, power1, power2, rate, beta1, beta2, epsilon, grad, use_nesterov):
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2
    step = beta1 * m + (1 - beta1) * grad if use_nesterov else m
    return var - rate * (1 - power2).sqrt() / (1 - power1) * step / (v.sqrt() + epsilon), m, v


def adamw(var, m, v, power1, power2, rate, decay, beta1, beta2, epsilon, grad, peak=None, **flags):
    grad = -grad if flags.get("maximize") else grad
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2
    largest = v.maximum(peak) if flags.get("amsgrad") else v
    divisor = (largest / (1 - power2 * beta2)).sqrt() + epsilon
    return var * (1 - rate * decay) - rate * m / (1 - power1 * beta1) / divisor, m, v


def adam_inputs(dtype, *numbers):
    var, m, grad = (rand((9, 77), dtype) for _ in range(3))
    numbers = [torch.tensor(it, dtype=dtype) for it in numbers]
    return [var, m, rand((9, 77), dtype, 0.1, 3), *numbers, grad]


@samples("ApplyAdamD")
def _(dtype):
    for flags in {"use_nesterov": False}, {"use_nesterov": True}:
        inputs = adam_inputs(dtype, 0.5, [0.7], 0.1, 0.8, 0.9, 0.01)
        yield Sample(inputs, functools.partial(adam, **flags), flags)


@samples("ApplyAdamW")
def _(dtype):
    inputs = adam_inputs(dtype, 0.5, [0.7], 0.1, 0.2, 0.8, 0.9, 0.01)
    yield Sample(inputs, adamw)
    flags = {"amsgrad": True, "maximize": True}
    yield Sample([*inputs, rand((9, 77), dtype, 0, 3)], functools.partial(adamw, **flags), flags)

"""Operators that no aclnn call shares."""

import itertools

import torch

from tests.harness.dtypes import FLOATS

from .sample import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    Sample,
    ints,
    rand,
    samples,
)

# ---- Training, detection and irregular operators ----


def sgd(parameters, gradient, rate, accum, momentum, stat, **options):
    """The new parameters, accum and stat."""
    step = gradient + options.get("weight_decay", 0) * parameters
    if momentum > 0:
        damped = (1 - options.get("dampening", 0)) * step
        accum = torch.where(stat > 0, step, momentum.item() * accum + damped)
        stat = torch.where(stat > 0, 0, stat)
        step = step + momentum.item() * accum if options.get("nesterov") else accum
    return parameters - rate.item() * step, accum, stat


def sgd_inputs(shape, dtype, momentum):
    tensors = [rand(shape, dtype) for _ in range(4)]
    scalars = torch.tensor(0.1, dtype=dtype), torch.tensor([momentum], dtype=dtype)
    return [tensors[0], tensors[1], scalars[0], tensors[2], scalars[1], tensors[3]]


@samples("SGD")
def _(dtype):
    choices = {}, {"dampening": 0.25, "weight_decay": 0.5}, {"nesterov": True}
    for shape, momentum, options in itertools.product([(), (0,), (9, 77)], (0, 0.9), choices):
        inputs = sgd_inputs(shape, dtype, momentum)
        yield Sample(inputs, lambda *it, options=options: sgd(*it, **options)[0], options)
    inputs = sgd_inputs((3,), dtype, 0.9)
    inputs[0].fill_(torch.finfo(dtype).max / 2)
    yield Sample(inputs, lambda *it: sgd(*it, weight_decay=4)[0], {"weight_decay": 4.0})


@samples("NormalizeBBox", (F16, F32))
def _(dtype):
    boxes, sizes = rand((3, 5, 4), dtype, 0, 500), rand((3, 3), I32, 100, 3000)
    divisors = sizes[:, None, [0, 1, 0, 1]]
    yield Sample([boxes, sizes], lambda x, _: x / divisors)
    yield Sample(
        [boxes.mT.contiguous(), sizes], lambda x, _: x / divisors.mT, {"reversed_box": True}
    )


@samples("RaggedBinCount RaggedBincount", (F32, F64, I32, I64))
def _(dtype):
    inputs = [ints(0, 2, 2, 5), ints(1, 1, 0, 3, 7), torch.tensor(4), ints(dtype=dtype)]

    def rows(*values):
        return lambda *_: torch.tensor(values, dtype=dtype)

    nothing = [0, 0, 0, 0]
    yield Sample(inputs, rows([0, 2, 0, 0], nothing, [1, 0, 0, 1]), dtypes=(dtype,))
    inputs = [inputs[0], inputs[1].to(I32), ints(4, dtype=I32), ints(2, 3, -1, 5, 9, dtype=dtype)]
    yield Sample(inputs, rows([0, 5, 0, 0], nothing, [-1, 0, 0, 5]), dtypes=(dtype,))
    binary_rows = rows([0, 1, 0, 0], nothing, [1, 0, 0, 1])
    yield Sample(inputs, binary_rows, {"binary_output": True}, (dtype,))


@samples("MapIndex", (I32,))
def _(dtype):
    table, levels = ints(9, 1, 2, 3, 1, 2, 1, 2, dtype=I32), ints(5, 6, 7, 8, dtype=I32)
    for key, extra, found in ((1, 2), [], 2), ((1, 2), [levels], 7), ((3, 1), [levels], -1):
        inputs = [ints(*key, dtype=I32), table, *extra]
        yield Sample(inputs, lambda *_, found=found: ints(found, *[0] * 7, dtype=I32))


@samples("SparseSlice", (*FLOATS, BOOL, torch.complex128))
def _(dtype):
    def reference(indices, values, shape, start, size):
        kept = ((indices >= start) & (indices - start < size)).all(1)
        return indices[kept] - start, values[kept], size.minimum(shape - start).clamp(min=0)

    indices = ints(0, 2, 0, 4, 0, 5, 1, 0, 1, 1).reshape(5, 2)
    for start, size in ((0, 4), (2, 3)), ((0, 0), (2**63 - 1, 9)), ((3, 0), (1, 1)):
        inputs = [indices, rand((5,), dtype), ints(2, 7), ints(*start), ints(*size)]
        yield Sample(inputs, reference, dtypes=(I64, dtype, I64))

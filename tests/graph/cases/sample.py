"""What samples of graph operators are written with."""

from collections import defaultdict
from dataclasses import dataclass, field

import torch

from tests.harness.dtypes import FLOATS

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
I8, U8, I32, I64, BOOL = torch.int8, torch.uint8, torch.int32, torch.int64, torch.bool
SAMPLERS = defaultdict(list)


@dataclass
class Sample:
    """The reference takes float64 and complex128. Its results are rounded to `dtypes`, which by
    default are the first input's dtype for inexact results, and their own for the rest."""

    inputs: list
    reference: object
    attributes: dict = field(default_factory=dict)
    dtypes: tuple = ()
    layouts: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)  # dtypes of outputs
    ties: bool = False  # a few int8 codes may be off by one


def samples(kinds, dtypes=FLOATS):
    def register(sampler):
        for kind in kinds.split():
            SAMPLERS[kind] += [(sampler, dtype) for dtype in dtypes]

    return register


def rand(shape, dtype, low=-3, high=3):
    if dtype == BOOL:
        return torch.rand(shape) < 0.5
    if dtype.is_complex:
        return torch.randn(shape, dtype=torch.complex128).to(dtype)
    if dtype.is_floating_point:
        return (low + (high - low) * torch.rand(shape, dtype=F64)).to(dtype)
    return torch.randint(low if dtype.is_signed else max(low, 0), high + 1, shape).to(dtype)


def ints(*values, dtype=I64):
    return torch.tensor(values, dtype=dtype)


def gradients(function, inputs, outer):
    leaves = [it.double().requires_grad_() for it in inputs]
    return torch.autograd.grad((function(*leaves) * outer).sum(), leaves)

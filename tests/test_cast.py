"""Conversions at their edges, which the table's random samples do not reach."""

import math

import pytest
import torch

from tests.harness import HALVES, Out
from tests.harness.accuracy import differs
from tests.harness.call import run


def cast(library, source, dtype):
    out = Out(dtype, tuple(source.shape))
    return run(library, "aclnnCast", self=source, dtype=dtype, out=out)["out"]


def every(half):
    return torch.arange(-(2**15), 2**15).to(torch.int16).view(half)


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("target", [torch.float32, torch.float64, torch.bool, *HALVES])
def test_every_half_widens(each_isa, half, target):
    for library in each_isa:
        assert not differs(cast(library, every(half), target), every(half).to(target)).any()


@pytest.mark.parametrize("half", HALVES)
def test_floats_round_to_even_at_every_tie(each_isa, half):
    values = every(half).double()
    values = values[values.isfinite()].unique()
    beyond = 2 * values[-1:] - values[-2:-1]
    values = torch.cat([-beyond, values, beyond])
    ties = ((values[1:] + values[:-1]) / 2).float().view(torch.int32)
    # NaNs whose payload lies in the bits that are dropped, or would carry out of them.
    nans = torch.tensor([0x7F800001, 0x7FFFFFFF, -1, -0x7FFFFF], dtype=torch.int32)
    floats = torch.cat([ties - 1, ties, ties + 1, nans]).view(torch.float32)
    for library in each_isa:
        assert not differs(cast(library, floats, half), floats.to(half)).any()


def nearest_bfloat16(integer):
    unit = 1 << max(abs(integer).bit_length() - 8, 0)
    multiple, rest = divmod(abs(integer), unit)
    multiple += 2 * rest > unit or (2 * rest == unit and multiple % 2 == 1)
    return math.copysign(multiple * unit, integer)


@pytest.mark.parametrize("dtype", [torch.int32, torch.uint32, torch.int64, torch.uint64])
def test_integers_round_to_bfloat16_once(each_isa, dtype):
    info = torch.iinfo(dtype)
    ties = [
        sign * (odd << shift) for odd in (257, 259, 511) for shift in range(56) for sign in (1, -1)
    ]
    integers = [it + step for it in ties for step in (-1, 0, 1) if info.min < it < info.max]
    for library in each_isa:
        found = cast(library, torch.tensor(integers, dtype=dtype), torch.bfloat16)
        assert found.tolist() == [nearest_bfloat16(it) for it in integers]


@pytest.mark.parametrize("source", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (torch.int64, [-1, 300, 2**32, -(2**63), -(2**63), -(2**63)]),
        (torch.int32, [-1, 300, -(2**31), -(2**31), -(2**31), -(2**31)]),
        (torch.int16, [-1, 300, 0, 0, 0, 0]),
        (torch.int8, [-1, 44, 0, 0, 0, 0]),
        (torch.uint8, [255, 44, 0, 0, 0, 0]),
    ],
)
def test_floats_out_of_range_convert_alike_on_every_isa(each_isa, source, target, expected):
    floats = torch.tensor([-1.5, 300, 2**32, 1e30, -math.inf, math.nan], dtype=source).repeat(20)
    for library in each_isa:
        assert cast(library, floats, target).tolist() == expected * 20

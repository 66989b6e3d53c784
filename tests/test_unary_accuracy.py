"""Holds each function of one tensor to its entry's accuracy, over the whole range of each dtype."""

import math

import pytest
import torch

from tests.harness.accuracy import assert_accurate
from tests.harness.call import Out, run
from tests.harness.dtypes import ALL_FLOATS, short_name
from tests.harness.samples import FULL, Generator
from tests.harness.sweeps import swept_dtypes, swept_results, unary_functions

FUNCTIONS = unary_functions()
STRIDE = 1021 if FULL else 32749


def test_functions_are_found():
    assert {"aclnnExp", "aclnnGelu", "aclnnFloor"} <= set(FUNCTIONS)


@pytest.mark.parametrize("entry", FUNCTIONS.values(), ids=FUNCTIONS)
def test_whole_range(entry, each_isa):
    for dtype in swept_dtypes(entry):
        stride = 3 * STRIDE if dtype == torch.float64 else STRIDE
        for library, x, found, check, *expected in swept_results(entry, dtype, stride, each_isa):
            context = f"{library.label}: {short_name(dtype)} from {x[0]:.9g} to {x[-1]:.9g}"
            assert_accurate(check, found, *expected, context)


# Programs compare these with ==, or round them down, so that an error of one ULP would show.
LANDMARKS = {
    "aclnnExp": {0: 1},
    "aclnnExp2": {n: 2.0**n for n in range(-24, 16)},
    "aclnnLog": {1: 0},
    "aclnnLog2": {2.0**n: n for n in range(-24, 16)},
    "aclnnLog10": {10.0**n: n for n in range(23)},
    "aclnnCos": {0: 1},
    "aclnnCosh": {0: 1},
    "aclnnSinc": {0: 1},
    "aclnnTanh": {30: 1, -math.inf: -1},
    "aclnnErf": {30: 1, -math.inf: -1},
    "aclnnErfc": {0: 1, -30: 2, math.inf: 0},
}


def held_exactly(values, dtype):
    return values.to(dtype).double() == values


@pytest.mark.parametrize("name", LANDMARKS)
def test_landmarks(name, each_isa):
    points = torch.tensor(list(LANDMARKS[name].items()), dtype=torch.float64)
    for dtype in ALL_FLOATS:
        x, expected = points[held_exactly(points[:, 0], dtype)].to(dtype).unbind(1)
        for library in each_isa:
            found = run(library, name, self=x, out=Out(dtype, x.shape))["out"]
            assert found.tolist() == expected.tolist(), f"{library.label}: {dtype}"


@pytest.mark.parametrize("name", ["aclnnSin", "aclnnCos"])
def test_peaks_stay_within_one(name, each_isa):
    for dtype in torch.float32, torch.float64:
        offsets = torch.linspace(-1, 1, 2001, dtype=dtype) * math.sqrt(torch.finfo(dtype).eps)
        x = torch.arange(40, dtype=dtype)[:, None] * (math.pi / 2) + offsets
        for library in each_isa:
            assert run(library, name, self=x, out=Out(dtype, x.shape))["out"].abs().max() <= 1


def test_whole_powers_are_exact(each_isa):
    pairs = [(x, y, x**y) for x in range(-300, 300) for y in range(25) if abs(x**y) <= 2**24]
    points = torch.tensor(pairs, dtype=torch.float64)
    for dtype in ALL_FLOATS:
        x, y, expected = points[held_exactly(points, dtype).all(1)].to(dtype).unbind(1)
        for library in each_isa:
            found = run(
                library, "aclnnPowTensorTensor", self=x, exponent=y, out=Out(dtype, x.shape)
            )
            assert torch.equal(found["out"], expected), f"{library.label}: {dtype}"


def test_powers_ignore_their_neighbours(each_isa):
    """One negative base sends its neighbours down the general path."""
    g = Generator("neighbours")
    for dtype in ALL_FLOATS:
        x, y = g.tensor((5000, 8), dtype, 0.1, 9), g.tensor((5000, 8), dtype, -5, 5)
        mixed = x * torch.tensor([-1, 1, 1, 1, 1, 1, 1, 1], dtype=dtype)
        arguments = {"exponent": y, "out": Out(dtype, x.shape)}
        for library in each_isa:
            alone = run(library, "aclnnPowTensorTensor", self=x, **arguments)["out"]
            beside = run(library, "aclnnPowTensorTensor", self=mixed, **arguments)["out"]
            assert torch.equal(alone[:, 1:], beside[:, 1:]), f"{library.label}: {dtype}"

"""What the operators' entries cannot show: accuracy at length, and faults that depend on data."""

import math

import pytest
import torch

from tests.harness.call import Call, Out, run
from tests.harness.layouts import FILLER, Layout, dense
from tests.harness.library import AclError
from tests.harness.samples import FULL, Generator

DATA_FAULT = 507035
MILLIONS = 1 << (25 if FULL else 22)


def reduce(library, name, x, dim, outputs=("out",), **others):
    shape = x.shape[:dim] + x.shape[dim + 1 :]
    results = {it: Out(x.dtype, tuple(shape)) for it in outputs}
    return run(library, name, self=x, dims=[dim], keepDim=False, **others, **results)


@pytest.mark.parametrize(("shape", "dim"), [((MILLIONS,), 0), ((MILLIONS // 32, 32), 0)])
def test_long_sums_keep_their_digits(library, shape, dim):
    """Equal terms round the same way every time, which is the worst case for a running sum."""
    tenth = torch.tensor(0.1)
    found = reduce(library, "aclnnReduceSum", tenth.expand(shape), dim, dtype=torch.float32)["out"]
    assert (found.double() / (tenth.double() * shape[dim]) - 1).abs().max() < 4e-7


def test_a_long_cumulative_sum_keeps_its_digits(library):
    tenth = torch.tensor(0.1)
    out = Out(torch.float32, (MILLIONS,))
    found = run(
        library, "aclnnCumsum", self=tenth.expand(MILLIONS), dim=0, dtype=out.dtype, out=out
    )
    truth = tenth.double() * torch.arange(1, MILLIONS + 1)
    assert (found["out"] / truth - 1).abs().max() < 1e-7


@pytest.mark.parametrize(("dtype", "mean"), [(torch.float32, 2.0**23), (torch.float64, 2.0**52)])
@pytest.mark.parametrize(("shape", "dim"), [((1, 300_001), 1), ((3001, 40), 0), ((50, 7), 1)])
@pytest.mark.parametrize("first", [0, 100_000])
def test_variance_beside_a_huge_mean(library, dtype, mean, shape, dim, first):
    """The spread is in the last bits, and the first element may be far from all others."""
    offsets = Generator("variance").tensor(shape, torch.int64, 0, 3)
    offsets.select(dim, 0).add_(first)
    x = (offsets.double() + mean).to(dtype)
    n = shape[dim]
    variance = (n * offsets.square().sum(dim) - offsets.sum(dim).square()).double() / (n * (n - 1))
    found = reduce(library, "aclnnVarMean", x, dim, ("varOut", "meanOut"), correction=1)
    tolerance = 1e-7 if dtype == torch.float32 else 1e-14
    assert (found["varOut"] / variance - 1).abs().max() < tolerance
    assert (found["meanOut"].double() - mean - offsets.double().mean(dim)).abs().max() <= 0.5


@pytest.mark.skipif(not FULL, reason="reads billions of elements")
def test_more_elements_than_int32_counts(library):
    rows, columns = (1 << 19) + 1, 1 << 12
    x, out = Out(torch.uint8, (rows, columns)), Out(torch.int64, ())

    def layout(name, shape):
        return Layout((0, 1), 0, columns) if name == "self" else dense(shape)

    arguments = {"self": x, "dims": [], "keepDim": False, "dtype": out.dtype, "out": out}
    with Call(library, "aclnnReduceSum", arguments, layout) as call:
        call.run()
        assert call.read(["out"])["out"] == FILLER * rows * columns


def assert_faults(library, name, message, **arguments):
    with Call(library, name, arguments) as call:
        with pytest.raises(AclError, match=message) as caught:
            call.run()
        call.read([])
    assert caught.value.status == DATA_FAULT


@pytest.mark.parametrize("value", [-1, 4, 1 << 40, -(1 << 63)])
@pytest.mark.parametrize("weighted", [False, True])
def test_bincount_reports_the_first_value_without_a_bin(library, value, weighted):
    x = torch.zeros(100_000, dtype=torch.int64)
    x[40_000], x[99_999] = value, -7
    assert_faults(
        library,
        "aclnnBincount",
        rf"aclnnBincount: self\[40000\] is {value}, but must be at least 0 and below 4",
        self=x,
        weights=torch.ones(len(x)) if weighted else None,
        minLength=0,
        out=Out(torch.float32, (4,)),
    )


def test_bincount_without_bins(library):
    arguments = {"weights": None, "minLength": 0, "out": Out(torch.int64, (0,))}
    assert_faults(library, "aclnnBincount", "below 0", self=torch.tensor([0]), **arguments)


@pytest.mark.parametrize("value", [math.inf, math.nan])
def test_histc_reports_a_range_that_is_not_finite(library, value):
    arguments = {"bins": 4, "min": 0, "max": 0, "out": Out(torch.float32, (4,))}
    x = torch.tensor([1, value])
    assert_faults(library, "aclnnHistc", "self ranges from .* must be finite", self=x, **arguments)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_histc_over_the_whole_range_of_a_dtype(library, dtype):
    x = torch.tensor([-1, -0.4, 0.1, 0.2, 1], dtype=dtype) * torch.finfo(dtype).max
    found = run(library, "aclnnHistc", self=x, bins=4, min=0, max=0, out=Out(torch.int32, (4,)))
    assert found["out"].tolist() == [1, 1, 2, 1]


def test_a_total_may_be_a_vector_of_one(library):
    x = torch.arange(6.0).reshape(2, 3)
    arguments = {"dims": [0, 1], "keepDim": False, "dtype": x.dtype, "out": Out(x.dtype, (1,))}
    assert run(library, "aclnnReduceSum", self=x, **arguments)["out"].tolist() == [15]

"""What all elementwise operators share: promotion, refusals, and tensors beyond the caches."""

import itertools

import pytest
import torch

from tests.harness import COMPLEX, HALVES, REALS, Out
from tests.harness.accuracy import differs
from tests.harness.call import Call, run
from tests.harness.layouts import Layout, arranged, dense
from tests.harness.library import INVALID, AclError
from tests.harness.samples import Generator


def refusal(library, name, layout=None, **arguments):
    with Call(library, name, arguments, layout) as call, pytest.raises(AclError) as caught:
        call.plan()
    assert caught.value.status == INVALID
    return str(caught.value)


@pytest.mark.parametrize("shapes", [((40,), (40,)), ((40,), ()), ((), ())])
def test_every_pair_of_dtypes_promotes_as_in_pytorch(library, shapes):
    """The output is wide enough to show in which dtype the product was rounded or wrapped."""
    g = Generator("promotion")
    for first, second in itertools.product(REALS, REALS):
        a, b = g.tensor(shapes[0], first, 100, 127), g.tensor(shapes[1], second, 100, 127)
        if b.dim() == 0 and torch.result_type(a, b) in HALVES:
            a, b = a.double().round().to(first), b.double().round().to(second)
        found = run(library, "aclnnMul", self=a, other=b, out=Out(torch.float64, shapes[0]))["out"]
        assert torch.equal(found, (a * b).double()), (first, second)


@pytest.mark.parametrize("dtype", REALS + COMPLEX)
@pytest.mark.parametrize("scalar", [True, 101, 0.5, 2j])
def test_a_scalar_counts_only_by_its_category(library, dtype, scalar):
    a = Generator("scalar").tensor((40,), dtype, 100, 127)
    expected = (a.float() if dtype in HALVES and scalar == 2j else a) * scalar
    found = run(library, "aclnnMuls", self=a, other=scalar, out=Out(torch.complex128, (40,)))["out"]
    assert torch.equal(found, expected.to(torch.complex128))


@pytest.mark.parametrize("half", HALVES)
def test_a_scalar_beside_halves_is_rounded_only_to_be_compared(library, half):
    a = torch.tensor([0.1, 3, 1000] * 20, dtype=half)
    product = run(library, "aclnnMuls", self=a, other=0.1, out=Out(half, (60,)))["out"]
    assert torch.equal(product, (a.float() * 0.1).to(half))
    equal = run(library, "aclnnEqScalar", self=a, other=0.1, out=Out(torch.bool, (60,)))["out"]
    assert equal.tolist() == [True, False, False] * 20


@pytest.mark.parametrize("shape", [(), (1,), (2, 31)])
def test_an_operator_that_only_copies_converts_a_single_value(library, shape):
    def broadcast(name, shape):
        return Layout((0,) * len(shape), 0, 1) if name == "self" else dense(shape)

    for name, value in ("aclnnRound", torch.tensor(3)), ("aclnnReal", torch.tensor(3 + 1j)):
        for dtype in torch.float16, torch.float64:
            arguments = {"self": value.expand(shape), "out": Out(dtype, shape)}
            with Call(library, name, arguments, broadcast) as call:
                call.run()
                assert (call.read(["out"])["out"] == 3).all(), (name, dtype)


def test_integers_divide_exactly_into_an_integer_output(library):
    """As asnumpy's lcm asks."""
    x, y = torch.tensor([3 * (2**60 + 1), 7, -7, 5]), torch.tensor([3, 2, 2, 0])
    found = run(library, "aclnnDiv", self=x, other=y, out=Out(torch.int64, (4,)))["out"]
    assert found.tolist() == [2**60 + 1, 3, -3, 0]


def test_a_float_result_is_refused_for_an_integer_output(library):
    ints = torch.ones(3, dtype=torch.int32)
    message = refusal(
        library, "aclnnDiv", self=ints, other=ints.float(), out=Out(torch.int32, (3,))
    )
    assert "out is int32, to which a result of float32 cannot be cast" in message
    message = refusal(library, "aclnnInplaceMuls", selfRef=ints, other=0.5)
    assert "selfRef is int32, to which a result of float32 cannot be cast" in message
    message = refusal(library, "aclnnInplaceAdd", selfRef=ints, other=ints, alpha=0.5)
    assert "alpha is 0.5, but must be whole" in message


@pytest.mark.parametrize("strides", [(0, 1), (1, 1), (2, 1)])
def test_an_output_that_overlaps_itself_is_refused(library, strides):
    def layout(name, shape):
        return Layout(strides, 0, 16) if name == "out" else dense(shape)

    message = refusal(
        library, "aclnnNeg", layout, self=torch.ones(2, 3), out=Out(torch.float32, (2, 3))
    )
    assert f"out overlaps itself: it is [2, 3] with strides {list(strides)}" in message


def test_an_output_may_hold_its_own_transposed_or_broadcast_input(library):
    a = torch.arange(70.0 * 70).reshape(70, 70)
    for other, layout in (a.t(), arranged((70, 70), order=(1, 0))), (a[0], dense((70,))):
        arguments = {"selfRef": a, "other": other, "alpha": 1}
        layouts = {"selfRef": dense((70, 70)), "other": layout}
        with Call(
            library,
            "aclnnInplaceAdd",
            arguments,
            lambda name, _, it=layouts: it[name],
            {"other": "selfRef"},
        ) as call:
            call.run()
            assert torch.equal(call.read(["selfRef"])["selfRef"], a + other)


def test_interleaved_halves_of_one_block_need_no_workspace(library):
    a = torch.arange(50.0 * 40).reshape(50, 40)
    layouts = {"self": Layout((80, 1), 0, 4000), "out": Layout((80, 1), 40, 4000)}
    arguments = {"self": a, "out": Out(a.dtype, (50, 40))}
    with Call(
        library, "aclnnNeg", arguments, lambda name, _: layouts[name], {"out": "self"}
    ) as call:
        call.run()
        assert call.workspace_size == 0
        assert torch.equal(call.read(["out"])["out"], -a)


def test_clamp_bounds_beyond_an_integer_dtype_do_not_wrap(library):
    a, out = torch.tensor([0, 100, 255], dtype=torch.uint8), Out(torch.uint8, (3,))
    assert run(library, "aclnnClamp", self=a, min=-1, max=300, out=out)["out"].tolist() == [
        0,
        100,
        255,
    ]
    assert run(library, "aclnnClamp", self=a, min=-1, max=200, out=out)["out"].tolist() == [
        0,
        100,
        200,
    ]
    assert "min is 300, which uint8 cannot hold" in refusal(
        library, "aclnnClampMin", self=a, min=300, out=out
    )


@pytest.mark.parametrize("half", HALVES)
def test_every_half_compares_and_selects_as_its_value_does(each_isa, half):
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(half)
    edges = Generator("edges").specials(half)[:, None]
    for library, (a, b) in itertools.product(each_isa, [(every, edges), (edges, every)]):
        for name, function in (
            ("aclnnEqTensor", torch.eq),
            ("aclnnLtTensor", torch.lt),
            ("aclnnLeTensor", torch.le),
            ("aclnnMaximum", torch.maximum),
            ("aclnnMinimum", torch.minimum),
        ):
            expected = function(a.double(), b.double())
            out = Out(half if expected.is_floating_point() else torch.bool, expected.shape)
            found = run(library, name, self=a, other=b, out=out)["out"].to(expected.dtype)
            torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True, msg=name)


@pytest.mark.parametrize("columns", [17, 33, 100, 333])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64, torch.int8])
def test_dense_rows_that_are_not_whole_vectors(each_isa, columns, dtype):
    g = Generator("ragged")
    a = g.tensor((2, 201, columns), dtype)
    others = [g.tensor(it, dtype) for it in ((columns,), (201, 1), (2, 1, columns))]
    for library, b in itertools.product(each_isa, others):
        for name, expected in ("aclnnMul", a * b), ("aclnnLtTensor", a < b):
            found = run(library, name, self=a, other=b, out=Out(expected.dtype, a.shape))
            assert not differs(found["out"], expected).any(), name


# With its inputs, each output exceeds a last-level cache of 32 MiB, and so is streamed past it.
@pytest.mark.parametrize(("shape", "offset"), [((3072, 3072), 0), ((3071, 3075), 3)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_large_tensors(library, shape, offset, dtype):
    a = torch.rand(shape, generator=Generator("large").torch).to(dtype)
    other = torch.float16 if dtype == torch.float32 else torch.float32

    def check(name, expected, order=None, **arguments):
        def layout(argument, extents):
            return arranged(extents, order if argument == "self" else None, offset=offset)

        with Call(library, name, arguments | {"out": Out(expected.dtype, shape)}, layout) as call:
            call.run()
            assert not differs(call.read(["out"])["out"], expected).any(), name

    check("aclnnMul", a * a[0], self=a, other=a[0])
    check("aclnnCast", a.to(other), self=a, dtype=other)
    check("aclnnCast", a, (1, 0), self=a, dtype=dtype)

"""Elementwise operators and masks."""

import math

import torch
import torch.nn.functional as functional

from tests.graph.builder import Bits
from tests.harness.dtypes import ALL_FLOATS, COMPLEX, FLOATS, HALVES, INTS

from .sample import BOOL, F16, F32, I8, I32, I64, U8, Sample, ints, rand, samples

# ---- Elementwise ----

SHAPES = [(), (0, 3), (7,), (2, 1, 2, 1, 2, 1, 2, 3), (33, 129)]
PAIRS = [(it, it) for it in SHAPES] + [((2, 1, 5), (1, 3, 1)), ((), (4,)), ((40, 70), (70,))]
SIGNED = (*ALL_FLOATS, I32, I64)


def unary(kind, dtypes, reference, low=-8, high=8, **attributes):
    @samples(kind, dtypes)
    def _(dtype):
        return [Sample([rand(it, dtype, low, high)], reference, attributes) for it in SHAPES]


def binary(kind, dtypes, reference, low=-9, **attributes):
    @samples(kind, dtypes)
    def _(dtype):
        for a, b in PAIRS:
            yield Sample([rand(a, dtype, low, 9), rand(b, dtype, 1, 4)], reference, attributes)


def divide(a, b):
    exact = a.is_floating_point() or a.is_complex()
    return a / b if exact else torch.div(a, b, rounding_mode="trunc")


binary("Add", (*ALL_FLOATS, *INTS, *COMPLEX, BOOL, torch.complex32), torch.add)
binary("Sub", (*ALL_FLOATS, *INTS, *COMPLEX, torch.complex32), torch.sub)
binary("Sub", (BOOL,), torch.logical_xor)
binary("Mul", (*ALL_FLOATS, *INTS, *COMPLEX, BOOL, torch.complex32), torch.mul)
binary("RealDiv", (*ALL_FLOATS, *INTS, *COMPLEX), divide)
binary("FloorDiv", (*ALL_FLOATS, *INTS), torch.floor_divide)
binary("Pow", (*ALL_FLOATS, *INTS), torch.pow, low=1)
binary("Mod", (*SIGNED, I8, U8), torch.fmod)
binary("FloorMod", SIGNED, torch.remainder)
binary("Minimum", SIGNED, torch.minimum)
binary("Maximum", SIGNED, torch.maximum)
binary("LogicalAnd", (BOOL,), torch.logical_and)
binary("LogicalOr", (BOOL,), torch.logical_or)
binary("BitwiseAnd", INTS, torch.bitwise_and)
binary("BitwiseOr", INTS, torch.bitwise_or)
binary("BitwiseXor", INTS, torch.bitwise_xor)
binary("Gcd", (torch.int16, I32, I64), torch.gcd)
binary("Less", (*FLOATS, I8), torch.lt)
binary("LessEqual", (*FLOATS, I8), torch.le)
binary("Greater", (*FLOATS, I8), torch.gt)
binary("GreaterEqual", (*FLOATS, I8), torch.ge)
binary("Equal", (*FLOATS, I8, BOOL), torch.eq)
binary("NotEqual", (*FLOATS, I8, BOOL), torch.ne)
binary("TanhGrad", (*ALL_FLOATS, torch.complex128), lambda y, dy: dy * (1 - y * y), low=2)
binary("TanhGrad", (torch.complex128,), lambda y, dy: dy * (1 - y * y).conj(), complex_conj=True)
unary("Adds", FLOATS, lambda x: x + 1.5, value=1.5)
unary("Adds", (I32,), lambda x: x - 2, value=-2.0)
unary("Muls", (*FLOATS, torch.complex64, torch.complex32), lambda x: x * 1.5, value=1.5)
unary("Muls", (I64,), lambda x: (x * 1.5).to(I64), value=1.5)
unary("Neg", SIGNED, torch.neg)
unary("Abs", SIGNED, torch.abs)
unary("Sqrt", FLOATS, torch.sqrt, low=0)
unary("Signbit", SIGNED, torch.signbit)
unary("Cast", FLOATS, lambda x: x.to(I32), dst_type=3)
unary("Gelu", FLOATS, lambda x: functional.gelu(x, approximate="tanh"))
unary("Relu", SIGNED, torch.relu)
unary("Relu6", (*SIGNED, U8), lambda x: x.clamp(0, 6))
unary("Sigmoid", FLOATS, torch.sigmoid)
unary("Tanh", FLOATS, torch.tanh)
unary("Softplus", ALL_FLOATS, lambda x: x.relu() + (-x.abs()).exp().log1p(), -120, 120)
unary("Swish", FLOATS, functional.silu)
unary("Swish", FLOATS, lambda x: x * torch.sigmoid(1.5 * x), scale=1.5)
unary("Identity", (*FLOATS, BOOL), lambda x: x)


@samples("Mul", HALVES)
def _(dtype):
    yield Sample([rand((5,), dtype), rand((), F32)], torch.mul, dtypes=(F32,))


@samples("FloorMod", (I32,))
def _(dtype):
    yield Sample([ints(7, -7, 7), ints(0, 0, -2)], lambda *_: ints(7, -7, -1))


@samples("Relu6Grad", (*ALL_FLOATS, I8, U8, I32))
def _(dtype):
    def reference(gradients, features):
        return torch.where((features > 0) & (features < 6), gradients, 0)

    for a, b in PAIRS:
        yield Sample([rand(a, dtype), rand(b, dtype, -2, 8)], reference)
    if dtype.is_floating_point:
        special = torch.tensor([math.nan, math.inf, -math.inf, -0.0, 0, 6, 3, 1e-3], dtype=dtype)
        yield Sample([special.reshape(-1, 1), special], reference)


@samples("SwishGrad")
def _(dtype):
    def reference(grad, x, _y, scale):
        gate = torch.sigmoid(scale * x)
        return grad * gate * (1 + scale * x * (1 - gate))

    for scale in 1.0, 0.5:
        inputs = [rand((3, 50), dtype) for _ in range(3)]
        yield Sample(inputs, lambda *it, s=scale: reference(*it, s), {"scale": scale})


@samples("SelectV2")
def _(dtype):
    yield Sample(
        [rand((3, 1), BOOL), rand((5,), dtype), rand((), dtype)], torch.where, dtypes=(dtype,)
    )


@samples("ClipByValue ClipByValueV2", (*FLOATS, I32))
def _(dtype):
    bounds = rand((), dtype, -2, 0), rand((9,), dtype, 0, 2)
    yield Sample([rand((4, 9), dtype), *bounds], torch.clamp)


@samples("Lerp")
def _(dtype):
    yield Sample([rand((4, 9), dtype), rand((9,), dtype), rand((4, 1), dtype, 0, 1)], torch.lerp)


def with_value(dtype):
    return [rand((4, 9), dtype), rand((9,), dtype), rand((4, 1), dtype, 1, 3), rand((1,), dtype)]


@samples("Addcmul", (*FLOATS, I64))
def _(dtype):
    yield Sample(with_value(dtype), lambda x, a, b, value: x + value * a * b)


@samples("Addcdiv", (*FLOATS, I64))
def _(dtype):
    yield Sample(with_value(dtype), lambda x, a, b, value: x + divide(value * a, b))


@samples("Ger", (F16, F32))
def _(dtype):
    yield Sample([rand((5,), dtype), rand((7,), dtype)], torch.outer)


# ---- Masks ----


def packed(flags):
    flat = functional.pad(flags.flatten().to(I64), (0, -flags.numel() % 8))
    return (flat.reshape(-1, 8) << torch.arange(8)).sum(1).to(U8)


def blocked(flags, block):
    n, channels, h, w = flags.shape
    padded = functional.pad(flags, (0, 0, 0, 0, 0, -channels % block))
    ordered = padded.reshape(n, -1, block, h, w).permute(0, 1, 3, 4, 2)
    return packed(ordered).reshape(n, -1, h, w, block // 8)


@samples("ReluV2", (F16, F32, I8, I64))
def _(dtype):
    for shape in SHAPES:
        yield Sample([rand(shape, dtype)], lambda x: (x.relu(), Bits(x.shape, packed(x > 0))))
    block = 32 if dtype == I8 else 16
    x = rand((2, 37, 3, 5), dtype)
    yield Sample([x], lambda x: (x.relu(), blocked(x > 0, block)), declared={1: U8})
    yield Sample([rand((3, 7), dtype)], lambda x: (x.relu(), packed(x > 0)), declared={1: U8})


@samples("ReluGradV2", (*FLOATS, I8))
def _(dtype):
    for shape in [*SHAPES, (2, 37, 3, 5)]:
        gradients, flags = rand(shape, dtype), rand(shape, BOOL)
        if dtype.is_floating_point:
            gradients[~flags] = math.nan
        masks = [Bits(shape, packed(flags)), torch.cat([packed(flags), ints(255, dtype=U8)])]
        masks += [blocked(flags, 32 if dtype == I8 else 16)] if len(shape) == 4 else []
        for mask in masks:
            yield Sample([gradients, mask], lambda g, _, flags=flags: torch.where(flags, g, 0))

from collections.abc import Callable
from typing import Any

import torch

from bench.registry import FLOATS, LARGE, SMALL, Setup, Shape, Work, benchmark, random

Function = Callable[..., torch.Tensor]
INTEGERS = (torch.int8, torch.int32, torch.int64)
PLAIN = (SMALL, LARGE)


def call(
    operator: str, function: Function, *inputs: Any, names: str = "self other", **more: Any
) -> Work:
    """`more` are arguments that only our side needs spelled out."""
    out = torch.empty(function(*inputs).shape, dtype=function(*inputs).dtype)
    arguments = dict(zip(names.split(), inputs, strict=False)) | more | {"out": out}
    return Work(f"aclnn{operator}", arguments, lambda: function(*inputs, out=out))


def add(a: torch.Tensor, b: torch.Tensor) -> Work:
    return call("Add", torch.add, a, b, alpha=1)


@benchmark("add", fp32=(1.1, 1.35), halves=(2, 1.5))
def dense_add(shape: Shape, dtype: torch.dtype) -> Work:
    return add(random(shape, dtype), random(shape, dtype))


@benchmark("add a row", fp32=(1.1, 1.35), halves=(2, 1.5))
def add_row(shape: Shape, dtype: torch.dtype) -> Work:
    return add(random(shape, dtype), random(shape[-1:], dtype))


@benchmark("add a column", fp32=(1.1, 1.35), halves=(2, 1.5))
def add_column(shape: Shape, dtype: torch.dtype) -> Work:
    return add(random(shape, dtype), random((shape[0], 1), dtype))


@benchmark("add a transposed", shapes=PLAIN)
def add_transposed(shape: Shape, dtype: torch.dtype) -> Work:
    return add(random(shape, dtype), random(shape[::-1], dtype).t())


@benchmark("add float32 to", shapes=PLAIN, dtypes=(*FLOATS[1:], torch.int32))
def add_mixed(shape: Shape, dtype: torch.dtype) -> Work:
    return add(random(shape, dtype), random(shape, torch.float32))


SHORT_ROWS = [(80_000, 3), (2_500, 100)]
benchmark("add a row", shapes=SHORT_ROWS)(add_row)
benchmark("add a column", shapes=SHORT_ROWS)(add_column)
benchmark("add", shapes=[SMALL], dtypes=(torch.float64, torch.complex64, *INTEGERS))(dense_add)
benchmark("tiny add", shapes=[(16,)], dtypes=[torch.float32], everywhere=2)(dense_add)
benchmark("add", shapes=[(1000,), (30_000,)], dtypes=[torch.float32])(dense_add)


def on_tensors(operator: str, function: Function, names: str = "self other", **more: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        inputs = [random(shape, dtype) for _ in names.split()]
        return call(operator, function, *inputs, names=names, **more)

    return setup


def with_scalars(operator: str, function: Function, **scalars: float) -> Setup:
    names = " ".join(["self", *scalars])
    return lambda shape, dtype: call(
        operator, function, random(shape, dtype), *scalars.values(), names=names
    )


COMPARISON: dict[str, Any] = {"fp32": (5, 2), "halves": (8, 3.5)}
benchmark("less", **COMPARISON)(on_tensors("LtTensor", torch.lt))
benchmark("equal", shapes=PLAIN, **COMPARISON)(on_tensors("EqTensor", torch.eq))
benchmark("greater than a scalar", shapes=PLAIN, **COMPARISON)(
    with_scalars("GtScalar", torch.gt, other=0.5)
)


@benchmark("where", shapes=PLAIN)
def where(shape: Shape, dtype: torch.dtype) -> Work:
    inputs = random(shape, torch.bool), random(shape, dtype), random(shape, dtype)
    return call("SWhere", torch.where, *inputs, names="condition self other")


BOTH = (*FLOATS, torch.int32)
for name, dtypes, setup in (
    ("mul", (*BOTH, torch.int8, torch.int64, torch.complex64), on_tensors("Mul", torch.mul)),
    ("mul by a scalar", FLOATS, with_scalars("Muls", torch.mul, other=0.3)),
    ("div", (*BOTH, torch.complex64), on_tensors("Div", torch.div)),
    ("floor_divide", (*BOTH, torch.int64), on_tensors("FloorDivide", torch.floor_divide)),
    ("remainder", (*BOTH, torch.int8), on_tensors("RemainderTensorTensor", torch.remainder)),
    ("fmod", BOTH, on_tensors("FmodTensor", torch.fmod)),
    ("gcd", INTEGERS[1:], on_tensors("Gcd", torch.gcd)),
    ("maximum", BOTH, on_tensors("Maximum", torch.maximum)),
    ("clamp", BOTH, with_scalars("Clamp", torch.clamp, min=1, max=2)),
    ("relu", FLOATS, on_tensors("Relu", lambda x, **out: torch.clamp_min(x, 0, **out), "self")),
    ("lerp", FLOATS, on_tensors("Lerp", torch.lerp, "self end weight")),
    ("addcmul", FLOATS, on_tensors("Addcmul", torch.addcmul, "self tensor1 tensor2", value=1)),
    ("addcdiv", FLOATS, on_tensors("Addcdiv", torch.addcdiv, "self tensor1 tensor2", value=1)),
    ("abs", (*BOTH, torch.complex64), on_tensors("Abs", torch.abs, "self")),
    ("sign", BOTH, on_tensors("Sign", torch.sign, "self")),
    ("signbit", FLOATS, on_tensors("Signbit", torch.signbit, "self")),
    ("logical_and", (torch.bool, torch.float32), on_tensors("LogicalAnd", torch.logical_and)),
    ("bitwise_xor", INTEGERS, on_tensors("BitwiseXorTensor", torch.bitwise_xor)),
    ("left_shift", INTEGERS, on_tensors("LeftShift", torch.bitwise_left_shift)),
    ("complex", FLOATS[:1], on_tensors("Complex", torch.complex, "real imag")),
):
    benchmark(name, shapes=[SMALL], dtypes=dtypes)(setup)

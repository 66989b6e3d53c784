import math
from collections.abc import Callable
from typing import Any

import torch

from bench.registry import FLOATS, LARGE, SMALL, Setup, Shape, Work, benchmark, random

BOTH = (SMALL, LARGE)
F32 = (torch.float32,)
SHORT_ROWS = ((65536, 3), (32768, 8), (8192, 40))
FEW_ROWS = ((1, 1 << 20), (3, 1 << 18))


def over(
    operator: str,
    theirs: Callable[..., Any],
    dim: int,
    outputs: tuple[str, ...] = ("out",),
    **own: Any,
) -> Setup:
    """`theirs` takes the input, the dimension and `out`. In `own`, a dtype is the result's."""

    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype)
        out = theirs(x, dim)
        results = dict(zip(outputs, out if isinstance(out, tuple) else (out,), strict=True))
        arguments = {"self": x, "dim": dim, "dims": [dim], "keepDim": False, **own, **results}
        arguments["dtype"] = results[outputs[0]].dtype
        return Work(operator, arguments, lambda: theirs(x, dim, out=out))

    return setup


def both_ways(
    name: str,
    operator: str,
    theirs: Callable[..., Any],
    outputs: tuple[str, ...] = ("out",),
    dtypes: tuple[torch.dtype, ...] = F32,
    shapes: tuple[Shape, ...] = BOTH,
    **own: Any,
) -> None:
    for label, dim in ("last", 1), ("first", 0):
        register = benchmark(f"{name}, {label} dim", shapes=shapes, dtypes=dtypes)
        register(over(operator, theirs, dim, outputs, **own))


benchmark("sum, first dim", fp32=2.5, halves=(1.7, 4))(over("aclnnReduceSum", torch.sum, 0))
benchmark("sum, last dim", fp32=1, halves=1.2)(over("aclnnReduceSum", torch.sum, 1))
both_ways("sum", "aclnnReduceSum", torch.sum, shapes=SHORT_ROWS + FEW_ROWS)
both_ways("sum", "aclnnReduceSum", torch.sum, dtypes=(torch.float64, torch.int32, torch.complex64))
both_ways("mean", "aclnnMean", torch.mean)
both_ways("nansum", "aclnnReduceNansum", torch.nansum)
both_ways("prod", "aclnnProdDim", torch.prod, dtypes=(torch.float32, torch.complex64))
both_ways("amax", "aclnnAmax", torch.amax, dtypes=(*FLOATS, torch.int8, torch.int64))
both_ways("any", "aclnnAny", torch.any, dtypes=(torch.bool, torch.float32))
both_ways("argmax", "aclnnArgMax", torch.argmax, dtypes=(torch.float32, torch.float16, torch.int32))
both_ways("argmax", "aclnnArgMax", torch.argmax, shapes=(SHORT_ROWS[1], FEW_ROWS[0]))
both_ways("var", "aclnnVarCorrection", torch.var, dtypes=FLOATS[:2], correction=1)
both_ways("logsumexp", "aclnnLogSumExp", torch.logsumexp, shapes=(*BOTH, SHORT_ROWS[1]))
both_ways("cumsum", "aclnnCumsum", torch.cumsum, dtypes=(*FLOATS[:2], torch.int64))
both_ways("cumsum", "aclnnCumsum", torch.cumsum, shapes=(SHORT_ROWS[0], FEW_ROWS[0]))
both_ways("cumprod", "aclnnCumprod", torch.cumprod, shapes=(SMALL,))
WITH_INDICES = ("valuesOut", "indicesOut")
both_ways("cummax", "aclnnCummax", torch.cummax, WITH_INDICES, shapes=(SMALL,))
both_ways("median", "aclnnMedianDim", torch.median, WITH_INDICES, shapes=(SMALL, SHORT_ROWS[1]))


def norm_of_order(order: float) -> Callable[..., Any]:
    return lambda x, dim, out=None: torch.linalg.vector_norm(x, order, dim, out=out)


both_ways("norm 2", "aclnnNorm", norm_of_order(2), dtypes=FLOATS, p=2)
for order in 0, 1, 3, math.inf:
    both_ways(f"norm {order}", "aclnnNorm", norm_of_order(order), shapes=(SMALL,), p=order)


@benchmark("aminmax", shapes=BOTH, dtypes=F32)
def aminmax(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    low, high = torch.aminmax(x)
    arguments = {"self": x, "minOut": low, "maxOut": high}
    return Work("aclnnAminmaxAll", arguments, lambda: torch.aminmax(x, out=(low, high)))


@benchmark("median of all", shapes=(SMALL,), dtypes=FLOATS[:2])
def median(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    return Work("aclnnMedian", {"self": x, "out": x.median()}, x.median)


@benchmark("tensors equal", shapes=BOTH, dtypes=F32)
def equal(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    y = x.clone()
    return Work(
        "aclnnEqual", {"self": x, "other": y, "out": torch.tensor(False)}, lambda: x.equal(y)
    )


@benchmark("renorm", shapes=BOTH, dtypes=FLOATS[:2])
def renorm(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = torch.empty_like(x)
    arguments = {"self": x, "p": 2, "dim": 0, "maxNorm": 1, "out": out}
    return Work("aclnnRenorm", arguments, lambda: torch.renorm(x, 2, 0, 1, out=out))


@benchmark("bincount", shapes=BOTH, dtypes=(torch.int64,))
def bincount(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype).view(-1)
    arguments = {"self": x, "weights": None, "minLength": 0, "out": x.bincount()}
    return Work("aclnnBincount", arguments, x.bincount)


@benchmark("histc", shapes=BOTH, dtypes=F32)
def histc(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = torch.empty(100, dtype=dtype)
    arguments = {"self": x, "bins": 100, "min": -2, "max": 2, "out": out}
    return Work("aclnnHistc", arguments, lambda: torch.histc(x, 100, -2, 2, out=out))

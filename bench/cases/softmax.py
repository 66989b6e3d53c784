import math

import torch

from bench.registry import LARGE, ODD, SMALL, Setup, Shape, Work, benchmark, random

SHORT_ROWS: Shape = (20000, 10)
LONG_ROWS: Shape = (4, 151936)
PIXELS: Shape = (4, 21, 4096)  # classes in the middle, as in segmentation
NARROW: Shape = (100, 1000, 3)
aten = torch.ops.aten


def forward(operator: str, dim: int) -> Setup:
    theirs = torch._log_softmax if "Log" in operator else torch._softmax

    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype)
        out = torch.empty_like(x)
        arguments = {"self": x, "dim": dim, "out": out}
        return Work(operator, arguments, lambda: theirs(x, dim, False, out=out))

    return setup


def backward(operator: str, dim: int) -> Setup:
    logarithmic = "Log" in operator
    theirs = aten._log_softmax_backward_data if logarithmic else aten._softmax_backward_data

    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        dy = random(shape, dtype)
        y = (torch.log_softmax if logarithmic else torch.softmax)(random(shape, dtype), dim)
        out = torch.empty_like(y)
        into = {"out" if logarithmic else "grad_input": out}
        arguments = {"gradOutput": dy, "output": y, "dim": dim, "gradInput": out}
        return Work(operator, arguments, lambda: theirs.out(dy, y, dim, dtype, **into))

    return setup


ROW_SHAPES = SMALL, LARGE, ODD, SHORT_ROWS, LONG_ROWS
for name, operator in ("softmax", "aclnnSoftmax"), ("log_softmax", "aclnnLogSoftmax"):
    benchmark(name, fp32=2.5, halves=3, shapes=ROW_SHAPES)(forward(operator, -1))
    benchmark(f"{name}_across", shapes=(SMALL, LARGE, PIXELS, NARROW))(forward(operator, -2))
    benchmark(f"{name}_backward", shapes=(SMALL, LARGE))(backward(f"{operator}Backward", -1))
    benchmark(f"{name}_backward_across", shapes=(SMALL, LARGE))(backward(f"{operator}Backward", -2))


@benchmark("masked_softmax", shapes=(SMALL, LARGE))
def masked_softmax(shape: Shape, dtype: torch.dtype) -> Work:
    x, mask = random(shape, dtype), torch.ones(shape, dtype=torch.bool).triu(1)
    out = torch.empty_like(x)

    def theirs() -> None:
        torch.mul(x, 0.125, out=out).masked_fill_(mask, -math.inf)
        torch._softmax(out, -1, False, out=out)

    arguments = {"x": x, "mask": mask, "scale": 0.125, "fixedTriuMask": False, "out": out}
    return Work("aclnnScaledMaskedSoftmax", arguments, theirs)

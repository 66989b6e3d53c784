"""Distances, triangular systems, and decompositions on LAPACK, which have no target."""

import torch

from bench.registry import Shape, Work, benchmark, random

FP32 = (torch.float32,)
NO_TARGET = 1e-9


def distances(order: float) -> None:
    @benchmark(f"cdist of order {order}", shapes=((512, 64),), dtypes=FP32)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, y, out = random(shape, dtype), random(shape, dtype), torch.empty(shape[0], shape[0])
        arguments = {"x1": x, "x2": y, "p": order, "computeMode": 0, "out": out}
        return Work("aclnnCdist", arguments, lambda: torch.cdist(x, y, order))

    @benchmark(f"cdist backward of order {order}", shapes=((512, 64),), dtypes=FP32)
    def backward(shape: Shape, dtype: torch.dtype) -> Work:
        x, y, gradient = random(shape, dtype), random(shape, dtype), random(shape[:1] * 2, dtype)
        found = torch.cdist(x, y, order)
        return Work(
            "aclnnCdistBackward",
            {"grad": gradient, "x1": x, "x2": y, "cdist": found, "p": order, "out": x},
            lambda: torch.ops.aten._cdist_backward(gradient, x, y, order, found),
        )


distances(1)
distances(2)


@benchmark("cross", shapes=((65536, 3),), dtypes=FP32)
def cross(shape: Shape, dtype: torch.dtype) -> Work:
    x, y, out = (random(shape, dtype) for _ in range(3))
    arguments = {"self": x, "other": y, "dim": 1, "out": out}
    return Work("aclnnLinalgCross", arguments, lambda: torch.linalg.cross(x, y, out=out))


@benchmark("solve_triangular", shapes=((32, 64, 64), (1, 512, 512)), dtypes=FP32)
def solve_triangular(shape: Shape, dtype: torch.dtype) -> Work:
    a, b, x = (
        random(shape, dtype) + 30 * torch.eye(shape[-1]),
        random(shape, dtype),
        torch.empty(shape),
    )
    flags = {"upper": False, "transpose": False, "unitriangular": False}
    arguments = flags | {"self": b, "A": a, "xOut": x, "mOut": torch.empty(shape)}
    return Work(
        "aclnnTriangularSolve", arguments, lambda: torch.linalg.solve_triangular(a, b, upper=False)
    )


@benchmark("inverse", shapes=((256, 256),), dtypes=FP32, everywhere=NO_TARGET)
def inverse(shape: Shape, dtype: torch.dtype) -> Work:
    x, out = random(shape, dtype), torch.empty(shape)
    return Work("aclnnInverse", {"self": x, "out": out}, lambda: torch.linalg.inv(x))

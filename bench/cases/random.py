import math
from collections.abc import Callable

import torch

from bench.registry import LARGE, SMALL, Setup, Shape, Work, benchmark, random

STATE = {"seed": 1, "offset": 0}
MIXED = torch.float32, torch.bfloat16
VOCABULARY: Shape = (4, 50257)


def filling(operator: str, theirs: Callable[[torch.Tensor], object], **options: float) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = torch.empty(shape, dtype=dtype)
        arguments = {"selfRef": x, "count": x.numel(), **options, **STATE}
        return Work(operator, arguments, lambda: theirs(x))

    return setup


for name, setup in {
    "uniform": filling("aclnnInplaceUniform", torch.Tensor.uniform_, **{"from": 0, "to": 1}),
    "normal": filling("aclnnInplaceNormal", torch.Tensor.normal_, mean=0, std=1),
    "exponential": filling("aclnnSimThreadExponential", torch.Tensor.exponential_, lambd=1),
    "bernoulli": filling("aclnnInplaceBernoulli", lambda x: x.bernoulli_(0.3), prob=0.3),
}.items():
    benchmark(f"random_{name}", shapes=(SMALL,), dtypes=MIXED)(setup)
benchmark("random_integers", shapes=(SMALL,), dtypes=(torch.int64,))(
    filling("aclnnInplaceRandom", lambda x: x.random_(0, 1000), **{"from": 0, "to": 1000})
)


@benchmark("random_permutation", shapes=((50000,), (1 << 20,)), dtypes=(torch.int64,))
def permutation(shape: Shape, dtype: torch.dtype) -> Work:
    out = torch.empty(shape, dtype=dtype)
    arguments = {"n": shape[0], "out": out, **STATE}
    return Work("aclnnRandperm", arguments, lambda: torch.randperm(shape[0], out=out))


def multinomial(count: int, replacement: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, out = random(shape, dtype, 0), torch.empty(shape[0], count, dtype=torch.int64)
        arguments = {"self": x, "numSamples": count, "replacement": replacement, "out": out}
        return Work(
            "aclnnMultinomial",
            {**arguments, **STATE},
            lambda: torch.multinomial(x, count, replacement, out=out),
        )

    return setup


for name, setup, shape in (
    ("one", multinomial(1, False), VOCABULARY),
    ("many", multinomial(10000, True), (1, 1000)),
    ("all", multinomial(1000, False), (16, 1000)),
):
    benchmark(f"multinomial_{name}", shapes=(shape,), dtypes=(torch.float32,))(setup)


def mask_for(shape: Shape) -> torch.Tensor:
    return torch.randint(256, (math.prod(shape) // 8,), dtype=torch.uint8)


@benchmark("dropout", shapes=(SMALL, LARGE), dtypes=MIXED)
def dropout(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    arguments = {"input": x, "noiseShape": None, "p": 0.1, "out": x, "maskOut": mask_for(shape)}
    return Work("aclnnDropoutV3", {**arguments, **STATE}, lambda: torch.dropout(x, 0.1, True))


@benchmark("dropout_backward", shapes=(SMALL, LARGE), dtypes=MIXED)
def dropout_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, noise, out = (random(shape, dtype) for _ in range(3))
    arguments = {"self": x, "mask": mask_for(shape), "prob": 0.1, "out": out}
    return Work("aclnnDropoutDoMask", arguments, lambda: torch.mul(x, noise, out=out))

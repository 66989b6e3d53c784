from collections.abc import Callable

import torch

from bench.registry import Shape, Work, benchmark, random


@benchmark("gelu", fp32=8, halves=8)
def gelu(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = torch.empty_like(x)
    their_gelu: Callable[..., torch.Tensor] = torch._C._nn.gelu  # the form that takes out=
    return Work(
        "aclnnGelu", {"self": x, "out": out}, lambda: their_gelu(x, approximate="tanh", out=out)
    )

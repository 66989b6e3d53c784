"""The derivatives, from the backward operators.

Those know only the gradient of a norm's main result. A loss that also uses a mean or an rstd is
rare, and its part is composed from PyTorch's operators.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from foothill.torch._autograd import Rule

ops = torch.ops.foothill
Grad = Tensor | None
Needs = Sequence[bool]


def total(*terms: Grad) -> Grad:
    present = [it for it in terms if it is not None]
    return sum(present[1:], present[0]) if present else None


def rms_norm(
    needs: Needs, dy: Grad, drstd: Grad, x: Tensor, gamma: Tensor, rstd: Tensor
) -> tuple[Grad, Grad]:
    dx, dgamma = (None, None) if dy is None else ops.rms_norm_backward(dy, x, rstd, gamma)
    if drstd is not None:
        dx = total(dx, drstd * rstd**3 / -gamma.numel() * x)
    return dx, dgamma


def add_rms_norm(
    needs: Needs, dy: Grad, drstd: Grad, dsum: Grad, x: Tensor, gamma: Tensor, rstd: Tensor
) -> tuple[Grad, ...]:
    dx, dgamma = rms_norm(needs, dy, drstd, x, gamma, rstd)
    dx = total(dx, dsum)
    return dx, dx, dgamma


def add_rms_norm_cast(
    needs: Needs,
    dwide: Grad,
    dy: Grad,
    drstd: Grad,
    dsum: Grad,
    x: Tensor,
    gamma: Tensor,
    rstd: Tensor,
) -> tuple[Grad, ...]:
    if dwide is not None:
        dy, x, gamma = total(dwide, dy), x.float(), gamma.float()
    return add_rms_norm(needs, dy, drstd, dsum, x, gamma, rstd)


def layer_norm_gradients(
    mask: Needs,
    grads: Sequence[Grad],
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    mean: Tensor,
    rstd: Tensor,
) -> list[Grad]:
    """Of x, the weight and the bias, from those of the result, the mean and the rstd."""
    dy, dmean, drstd = grads
    found: list[Grad] = [None] * 3
    if dy is not None:
        results = ops.layer_norm_backward(dy, x, shape, mean, rstd, weight, mask)
        found = [it if wanted else None for it, wanted in zip(results, mask, strict=True)]
    if dmean is not None:
        found[0] = total(found[0], (dmean / math.prod(shape)).expand(x.shape))
    if drstd is not None:
        found[0] = total(found[0], drstd * rstd**3 / math.prod(shape) * (mean - x))
    return found


def layer_norm(needs: Needs, dy: Grad, dmean: Grad, drstd: Grad, *kept: Any) -> tuple[Grad, ...]:
    mask = needs[0], needs[2], needs[3]
    dx, dweight, dbias = layer_norm_gradients(mask, (dy, dmean, drstd), *kept)
    return dx, None, dweight, dbias


def add_layer_norm(
    needs: Needs,
    dy: Grad,
    dmean: Grad,
    drstd: Grad,
    dsum: Grad,
    x: Tensor,
    gamma: Tensor,
    mean: Tensor,
    rstd: Tensor,
) -> tuple[Grad, ...]:
    mask = needs[0] or needs[1] or needs[4], needs[2], needs[3]
    # Addends of two dtypes have a float32 sum, beside which the backward operator takes no half.
    weight = gamma.float() if x.dtype == torch.float32 else gamma
    grads = dy, dmean, drstd
    dx, dgamma, dbeta = layer_norm_gradients(mask, grads, x, gamma.shape, weight, mean, rstd)
    dx = total(dx, dsum)
    dbias = dx.float().sum_to_size(gamma.shape) if needs[4] and dx is not None else None
    return dx, dx, dgamma, dbeta, dbias


RULES = {
    "gelu": Rule(
        lambda x, approximate, y: (x, approximate),
        lambda needs, dy, x, approximate: [ops.gelu_backward(dy, x, approximate)],
    ),
    "softmax": Rule(
        lambda x, dim, y: (y, dim), lambda needs, dy, y, dim: [ops.softmax_backward(dy, y, dim)]
    ),
    "log_softmax": Rule(
        lambda x, dim, y: (y, dim), lambda needs, dy, y, dim: [ops.log_softmax_backward(dy, y, dim)]
    ),
    "rms_norm": Rule(lambda x, gamma, epsilon, y, rstd: (x, gamma, rstd), rms_norm),
    "add_rms_norm": Rule(lambda x1, x2, gamma, epsilon, y, rstd, x: (x, gamma, rstd), add_rms_norm),
    "add_rms_norm_cast": Rule(
        lambda x1, x2, gamma, epsilon, wide, y, rstd, x: (x, gamma, rstd), add_rms_norm_cast
    ),
    "layer_norm": Rule(
        lambda x, shape, weight, bias, eps, y, mean, rstd: (x, shape, weight, mean, rstd),
        layer_norm,
    ),
    "add_layer_norm": Rule(
        lambda x1, x2, gamma, beta, bias, epsilon, y, mean, rstd, x: (x, gamma, mean, rstd),
        add_layer_norm,
    ),
}

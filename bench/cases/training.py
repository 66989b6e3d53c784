"""Lists and optimisers. A shape here is the number of tensors and the length of each."""

import torch

from bench.registry import LARGE, SMALL, Shape, Work, benchmark, random

MANY_TINY: Shape = (1000, 64)
BIASES: Shape = (24, 768)  # torch_npu cuts a list into calls of 12 to 48 tensors
LAYERS: Shape = (24, 65536)
FEW_LARGE: Shape = (4, 1 << 22)
MIXED = torch.float32, torch.bfloat16


def tensors(shape: Shape, dtype: torch.dtype, low: float = -3) -> list[torch.Tensor]:
    return [random(shape[1:], dtype, low) for _ in range(shape[0])]


@benchmark("foreach_lerp", shapes=(MANY_TINY, BIASES, LAYERS), dtypes=MIXED)
def foreach_lerp(shape: Shape, dtype: torch.dtype) -> Work:
    x, y = tensors(shape, dtype), tensors(shape, dtype)
    arguments = {"x1": x, "x2": y, "weight": 0.0, "out": x}
    sharing = {f"out[{index}]": f"x1[{index}]" for index in range(len(x))}
    return Work(
        "aclnnForeachLerpScalar", arguments, lambda: torch._foreach_lerp_(x, y, 0.0), sharing
    )


@benchmark("foreach_norm", shapes=(MANY_TINY, BIASES, LAYERS), dtypes=MIXED)
def foreach_norm(shape: Shape, dtype: torch.dtype) -> Work:
    x = tensors(shape, dtype)
    arguments = {"x": x, "p": 2, "out": list(torch._foreach_norm(x))}
    return Work("aclnnForeachNorm", arguments, lambda: torch._foreach_norm(x))


@benchmark("unscale", shapes=(LAYERS, FEW_LARGE), dtypes=MIXED)
def unscale(shape: Shape, dtype: torch.dtype) -> Work:
    grads, found, factor = tensors(shape, dtype), torch.zeros(1), torch.ones(1)
    return Work(
        "aclnnForeachNonFiniteCheckAndUnscale",
        {"scaledGrads": grads, "foundInf": found, "invScale": factor},
        lambda: torch._amp_foreach_non_finite_check_and_unscale_(grads, found, factor),
    )


@benchmark("sgd", shapes=(LAYERS, FEW_LARGE), dtypes=MIXED)
def sgd(shape: Shape, dtype: torch.dtype) -> Work:
    params, grads, buffers = (tensors(shape, dtype) for _ in range(3))
    arguments = {"params": params, "grads": grads, "momentumBuffers": buffers, "gradScale": None}
    numbers = {"momentum": 0.9, "lr": 1e-3, "dampening": 0.0, "nesterov": False, "maximize": False}

    def theirs() -> None:
        torch.ops.aten._fused_sgd_.default(
            params, grads, buffers, weight_decay=0.01, is_first_step=False, **numbers
        )

    options = {"weightDecay": 0.01, "isFirstStep": False}
    return Work("aclnnFusedSgd", {**arguments, **numbers, **options}, theirs)


@benchmark("adamw", shapes=(SMALL, LARGE), dtypes=MIXED)
def adamw(shape: Shape, dtype: torch.dtype) -> Work:
    var, m, v, grad = (random(shape, dtype, 0.5) for _ in range(4))
    step = torch.tensor([9.0])
    arguments = {"varRef": var, "mRef": m, "vRef": v, "maxGradNormRef": None, "grad": grad}
    numbers = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8}
    flags = {"amsgrad": False, "maximize": False}

    def theirs() -> None:
        lists: list[list[torch.Tensor]] = [[var], [grad], [m], [v], [], [step]]
        torch.ops.aten._fused_adamw_.default(*lists, weight_decay=0.01, **numbers, **flags)

    options = {"step": step, "weightDecay": 0.01}
    return Work("aclnnApplyAdamWV2", {**arguments, **numbers, **flags, **options}, theirs)

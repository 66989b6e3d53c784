"""The layer and RMS norms. PyTorch's `out=` forms of these only copy, so it runs the plain ones."""

import torch

from bench.registry import LARGE, ODD, SMALL, Shape, Work, benchmark, random

# Then short rows, rows of two segments, and one huge row.
SHAPES = (SMALL, LARGE, ODD, (20000, 12), (4096, 128), (128, 5120), (1, 4000000))
EPSILON = 1e-5


def statistic(shape: Shape) -> torch.Tensor:
    return torch.empty(shape[0], 1)


@benchmark("layer_norm", fp32=(1.8, 1.5), halves=2.3, shapes=SHAPES)
def layer_norm(shape: Shape, dtype: torch.dtype) -> Work:
    x, weight, bias = random(shape, dtype), random(shape[1:], dtype), random(shape[1:], dtype)
    inputs = {"input": x, "normalizedShape": [shape[1]], "weight": weight, "bias": bias}
    outputs = {"out": torch.empty_like(x), "meanOut": statistic(shape), "rstdOut": statistic(shape)}
    return Work(
        "aclnnLayerNorm",
        {**inputs, "eps": EPSILON, **outputs},
        lambda: torch.native_layer_norm(x, shape[1:], weight, bias, EPSILON),
    )


@benchmark("layer_norm far from zero", shapes=(SMALL,))
def layer_norm_far_from_zero(shape: Shape, dtype: torch.dtype) -> Work:
    work = layer_norm(shape, dtype)
    work.arguments["input"] += 100
    return work


@benchmark("layer_norm backward", fp32=(1.8, 1.5), halves=2.3, shapes=SHAPES)
def layer_norm_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, dy = random(shape, dtype), random(shape, dtype)
    weight, bias = random(shape[1:], dtype), random(shape[1:], dtype)
    _, mean, rstd = torch.native_layer_norm(x, shape[1:], weight, bias, EPSILON)
    inputs = {
        "gradOutput": dy,
        "input": x,
        "normalizedShape": [shape[1]],
        "mean": mean,
        "rstd": rstd,
        "weight": weight,
        "bias": bias,
        "outputMask": [True] * 3,
    }
    outputs = {"gradInput": x, "gradWeight": weight, "gradBias": bias}
    theirs = torch.ops.aten.native_layer_norm_backward.default
    return Work(
        "aclnnLayerNormBackward",
        inputs | {name: torch.empty_like(it) for name, it in outputs.items()},
        lambda: theirs(*inputs.values()),
    )


@benchmark("add + layer_norm", shapes=(SMALL, LARGE))
def add_layer_norm(shape: Shape, dtype: torch.dtype) -> Work:
    x1, x2 = random(shape, dtype), random(shape, dtype)
    gamma, beta = random(shape[1:], dtype), random(shape[1:], dtype)
    total = torch.empty_like(x1)
    inputs = {"x1": x1, "x2": x2, "gamma": gamma, "beta": beta, "bias": None, "epsilon": EPSILON}
    outputs = {
        "yOut": total,
        "meanOut": statistic(shape),
        "rstdOut": statistic(shape),
        "xOut": total,
    }
    return Work(
        "aclnnAddLayerNorm",
        {**inputs, "additionalOutput": True, **outputs},
        lambda: torch.native_layer_norm(
            torch.add(x1, x2, out=total), shape[1:], gamma, beta, EPSILON
        ),
    )


@benchmark("rms_norm", fp32=4, halves=(6, 12), shapes=SHAPES)
def rms_norm(shape: Shape, dtype: torch.dtype) -> Work:
    x, gamma = random(shape, dtype), random(shape[1:], dtype)
    outputs = {"yOut": torch.empty_like(x), "rstdOut": statistic(shape)}
    return Work(
        "aclnnRmsNorm",
        {"x": x, "gamma": gamma, "epsilon": EPSILON, **outputs},
        lambda: torch.rms_norm(x, shape[1:], gamma, EPSILON),
    )


@benchmark("add + rms_norm", fp32=2.8, halves=(5, 8), shapes=SHAPES)
def add_rms_norm(shape: Shape, dtype: torch.dtype) -> Work:
    x1, x2, gamma = random(shape, dtype), random(shape, dtype), random(shape[1:], dtype)
    total = torch.empty_like(x1)
    outputs = {"yOut": total, "rstdOut": statistic(shape), "xOut": total}
    return Work(
        "aclnnAddRmsNorm",
        {"x1": x1, "x2": x2, "gamma": gamma, "epsilon": EPSILON, **outputs},
        lambda: torch.rms_norm(torch.add(x1, x2, out=total), shape[1:], gamma, EPSILON),
    )


@benchmark("add + rms_norm + cast", shapes=(SMALL, LARGE), dtypes=(torch.float16, torch.bfloat16))
def add_rms_norm_cast(shape: Shape, dtype: torch.dtype) -> Work:
    x1, x2, gamma = random(shape, dtype), random(shape, dtype), random(shape[1:], dtype)
    total, wide = torch.empty_like(x1), torch.empty(shape)
    outputs = {"y1Out": wide, "y2Out": total, "rstdOut": statistic(shape), "xOut": total}
    return Work(
        "aclnnAddRmsNormCast",
        {"x1": x1, "x2": x2, "gamma": gamma, "epsilon": EPSILON, **outputs},
        lambda: wide.copy_(torch.rms_norm(torch.add(x1, x2, out=total), shape[1:], gamma, EPSILON)),
    )


@benchmark("rms_norm backward", shapes=(SMALL, LARGE))
def rms_norm_backward(shape: Shape, dtype: torch.dtype) -> Work:
    """PyTorch has no CPU kernel for it, so that of the layer norm stands in."""
    work = layer_norm_backward(shape, dtype)
    given = work.arguments
    inputs = {"dy": given["gradOutput"], "x": given["input"], "gamma": given["weight"]}
    outputs = {"dxOut": given["gradInput"], "dgammaOut": torch.empty(shape[1:])}
    return Work(
        "aclnnRmsNormGrad", {**inputs, "rstd": given["rstd"].float(), **outputs}, work.theirs
    )

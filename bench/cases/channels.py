"""Batch and group norm. Except in the rows named "matrix", a shape is folded into images."""

from collections.abc import Callable

import torch

from bench.registry import LARGE, ODD, SMALL, Setup, Shape, Work, benchmark, random

IMAGES = {SMALL: (4, 64, 32, 32), LARGE: (32, 128, 64, 64), ODD: (21, 320, 7, 7)}
GROUPS = 32
aten = torch.ops.aten

Maker = Callable[[Shape, torch.dtype], torch.Tensor]


def nchw(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    return random(IMAGES[shape], dtype)


def nhwc(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    return nchw(shape, dtype).contiguous(memory_format=torch.channels_last)


def far_from_zero(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    """Such a mean costs a second pass."""
    return nchw(shape, dtype) + 10


def vectors(count: int, length: int) -> list[torch.Tensor]:
    return [random((length,), torch.float32, 0.5, 2) for _ in range(count)]


def batch_norm(make: Maker, training: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = make(shape, dtype)
        out = torch.empty_like(x)
        weight, bias, mean, variance, saved_mean, invstd = vectors(6, x.shape[1])
        inputs = {
            "input": x,
            "weight": weight,
            "bias": bias,
            "runningMean": mean,
            "runningVar": variance,
            "training": training,
            "momentum": 0.1,
            "eps": 1e-5,
        }
        outputs = {"out": out, "saveMean": saved_mean, "saveInvstd": invstd}
        values = tuple(inputs.values())
        into = tuple(outputs.values()) if training else (out, torch.empty(0), torch.empty(0))
        theirs: Callable[..., object] = torch.native_batch_norm
        return Work("aclnnBatchNorm", inputs | outputs, lambda: theirs(*values, out=into))

    return setup


def batch_norm_backward(make: Maker) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        dy, x = make(shape, dtype), make(shape, dtype)
        weight, mean, invstd, grad_weight, grad_bias = vectors(5, x.shape[1])
        inputs = {
            "gradOutput": dy,
            "input": x,
            "weight": weight,
            "runningMean": None,
            "runningVar": None,
            "saveMean": mean,
            "saveInvstd": invstd,
            "training": True,
            "eps": 1e-5,
            "outputMask": [True] * 3,
        }
        outputs = {"gradInput": x.clone(), "gradWeight": grad_weight, "gradBias": grad_bias}
        theirs = aten.native_batch_norm_backward.default
        return Work("aclnnBatchNormBackward", inputs | outputs, lambda: theirs(*inputs.values()))

    return setup


def group_sizes(x: torch.Tensor) -> dict[str, int]:
    return {"N": x.shape[0], "C": x.shape[1], "HxW": x[0, 0].numel(), "group": GROUPS}


def group_norm(make: Maker) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = make(shape, dtype)
        gamma, beta = vectors(2, x.shape[1])
        mean, rstd = vectors(2, x.shape[0] * GROUPS)
        inputs = {"self": x, "gamma": gamma, "beta": beta, **group_sizes(x), "eps": 1e-5}
        outputs = {"out": x.clone(), "meanOut": mean, "rstdOut": rstd}
        # Its out= form computes into a new tensor and copies that.
        theirs: Callable[..., object] = torch.native_group_norm
        return Work("aclnnGroupNorm", inputs | outputs, lambda: theirs(*inputs.values()))

    return setup


def group_norm_backward(make: Maker) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        dy, x = make(shape, dtype), make(shape, dtype)
        gamma, grad_gamma, grad_beta = vectors(3, x.shape[1])
        mean, rstd = vectors(2, x.shape[0] * GROUPS)
        tensors = {"gradOutput": dy, "input": x, "mean": mean, "rstd": rstd, "gamma": gamma}
        inputs = {**tensors, **group_sizes(x), "outputMask": [True] * 3}
        outputs = {"gradInput": x.clone(), "gradGamma": grad_gamma, "gradBeta": grad_beta}
        theirs = aten.native_group_norm_backward.default
        return Work("aclnnGroupNormBackward", inputs | outputs, lambda: theirs(*inputs.values()))

    return setup


BOTH = SMALL, LARGE
benchmark("batch_norm", fp32=4, halves=2)(batch_norm(nchw, True))
benchmark("batch_norm_far_mean", shapes=BOTH)(batch_norm(far_from_zero, True))
benchmark("batch_norm_nhwc")(batch_norm(nhwc, True))
benchmark("batch_norm_matrix")(batch_norm(random, True))
benchmark("group_norm", fp32=(1.8, 1.5), halves=2.3)(group_norm(nchw))
benchmark("group_norm_nhwc")(group_norm(nhwc))
for suffix, layout in ("", nchw), ("_nhwc", nhwc):
    benchmark(f"batch_norm_inference{suffix}", shapes=BOTH)(batch_norm(layout, False))
    benchmark(f"batch_norm_backward{suffix}", shapes=BOTH)(batch_norm_backward(layout))
    benchmark(f"group_norm_backward{suffix}", shapes=BOTH)(group_norm_backward(layout))


@benchmark("batch_norm statistics", shapes=(SMALL, ODD), dtypes=(torch.float32,))
def statistics(shape: Shape, dtype: torch.dtype) -> Work:
    """Of a synchronised batch norm."""
    x = nchw(shape, dtype)
    mean, invstd = vectors(2, x.shape[1])
    arguments = {"input": x, "eps": 1e-5, "meanOut": mean, "invstdOut": invstd}
    return Work(
        "aclnnBatchNormStats", arguments, lambda: torch.batch_norm_update_stats(x, None, None, 0)
    )

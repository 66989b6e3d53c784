from typing import Any

import torch

from bench.registry import FLOATS, Setup, Shape, Work, benchmark, random

aten = torch.ops.aten
STEM: Shape = (4, 64, 112, 112)
SMALL_PLANES: Shape = (32, 64, 14, 14)
OVERLAPPING = {"kernelSize": [3, 3], "stride": [2, 2], "padding": [1, 1]}
MAXIMUM = OVERLAPPING | {"dilation": [1, 1], "ceilMode": False}
AVERAGE = OVERLAPPING | {"ceilMode": False, "countIncludePad": True}
NO_OVERRIDE = {"divisorOverride": 0, "cubeMathType": 0}


def image(shape: Shape, dtype: torch.dtype, layout: Any) -> torch.Tensor:
    return random(shape, dtype).contiguous(memory_format=layout)


def max_pool(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        inputs = {"self": (x := image(shape, dtype, layout)), **MAXIMUM}
        out, indices = aten.max_pool2d_with_indices(x, *MAXIMUM.values())
        theirs = aten.max_pool2d_with_indices.out
        return Work(
            "aclnnMaxPool2dWithIndices",
            inputs | {"out": out, "indices": indices.int()},
            lambda: theirs(*inputs.values(), out=out, indices=indices),
        )

    return setup


def max_pool_backward(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = image(shape, dtype, layout)
        dy, indices = aten.max_pool2d_with_indices(x, *MAXIMUM.values())
        inputs = {"gradOutput": dy, "self": x, **MAXIMUM}
        theirs, dx = aten.max_pool2d_with_indices_backward.grad_input, x.clone()
        return Work(
            "aclnnMaxPool2dWithIndicesBackward",
            inputs | {"indices": indices.int(), "gradInput": dx},
            lambda: theirs(*inputs.values(), indices, grad_input=dx),
            traffic=dy.nbytes + indices.nbytes // 2 + dx.nbytes,
        )

    return setup


def avg_pool(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        inputs = {"self": image(shape, dtype, layout), **AVERAGE}
        out = aten.avg_pool2d(*inputs.values())
        arguments = inputs | NO_OVERRIDE | {"out": out}
        return Work(
            "aclnnAvgPool2d", arguments, lambda: aten.avg_pool2d.out(*inputs.values(), out=out)
        )

    return setup


def avg_pool_backward(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = image(shape, dtype, layout)
        dy = aten.avg_pool2d(x, *AVERAGE.values())
        inputs = {"gradOutput": dy, "self": x, **AVERAGE}
        theirs, dx = aten.avg_pool2d_backward.grad_input, x.clone()
        return Work(
            "aclnnAvgPool2dBackward",
            inputs | NO_OVERRIDE | {"gradInput": dx},
            lambda: theirs(*inputs.values(), None, grad_input=dx),
            traffic=dy.nbytes + dx.nbytes,
        )

    return setup


def adaptive_avg_pool(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = image(shape, dtype, layout)
        out = aten.adaptive_avg_pool2d(x, [6, 6])
        return Work(
            "aclnnAdaptiveAvgPool2d",
            {"self": x, "outputSize": [6, 6], "out": out},
            lambda: aten.adaptive_avg_pool2d.out(x, [6, 6], out=out),
        )

    return setup


def adaptive_max_pool(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = image(shape, dtype, layout)
        out, indices = aten.adaptive_max_pool2d(x, [6, 6])
        return Work(
            "aclnnAdaptiveMaxPool2d",
            {"self": x, "outputSize": [6, 6], "out": out, "indices": indices},
            lambda: aten.adaptive_max_pool2d.out(x, [6, 6], out=out, indices=indices),
        )

    return setup


def max_unpool(layout: Any) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        out = image(shape, dtype, layout)
        x, indices = aten.max_pool2d_with_indices(out, [2, 2])
        inputs = {"self": x, "indices": indices, "outputSize": list(shape[2:])}
        theirs = aten.max_unpool2d.out
        return Work(
            "aclnnMaxUnpool2d", inputs | {"out": out}, lambda: theirs(*inputs.values(), out=out)
        )

    return setup


for make in (
    max_pool,
    max_pool_backward,
    avg_pool,
    avg_pool_backward,
    adaptive_avg_pool,
    adaptive_max_pool,
    max_unpool,
):
    for suffix, layout in ("", torch.contiguous_format), ("_nhwc", torch.channels_last):
        name = make.__name__ + suffix
        benchmark(name, shapes=(STEM, SMALL_PLANES), dtypes=FLOATS[::2])(make(layout))


@benchmark("max_unpool_backward", shapes=(STEM, SMALL_PLANES), dtypes=FLOATS[:1])
def max_unpool_backward(shape: Shape, dtype: torch.dtype) -> Work:
    """PyTorch's is a gather."""
    dy = random(shape, dtype)
    dx, indices = aten.max_pool2d_with_indices(dy, [2, 2])
    inputs = {"gradOutput": dy, "self": dx, "indices": indices, "outputSize": list(shape[2:])}
    planes, positions, out = dy.flatten(2), indices.flatten(2), dx.flatten(2)
    return Work(
        "aclnnMaxUnpool2dBackward",
        inputs | {"gradInput": dx},
        lambda: torch.gather(planes, 2, positions, out=out),
        traffic=dy.nbytes + indices.nbytes + dx.nbytes,
    )


@benchmark("avg_pool3d", shapes=((2, 32, 16, 28, 28),), dtypes=FLOATS[:1])
def avg_pool3d(shape: Shape, dtype: torch.dtype) -> Work:
    window = {"kernelSize": [2] * 3, "stride": [2] * 3, "padding": [0] * 3}
    inputs = {"self": random(shape, dtype), **window, "ceilMode": False, "countIncludePad": True}
    out = aten.avg_pool3d(*inputs.values())
    arguments = inputs | NO_OVERRIDE | {"out": out}
    return Work("aclnnAvgPool3d", arguments, lambda: aten.avg_pool3d.out(*inputs.values(), out=out))
